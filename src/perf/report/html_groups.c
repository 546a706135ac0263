/* Each test over all hosts: its figures, its heat map, and each host's share of it. */
#include "perf/judge/stats.h"
#include "perf/report/formats.h"
#include "perf/report/markup.h"

#define GROUPS_MAX 3000
/* Over all groups. At four bytes for a cell, these keep the page under 20 MB. */
#define CELLS_MAX 3500000
#define SHARES_MAX 60000

/* A map is a list of 24-bit words, in the order of its cells. The top three bits are a verdict, and
 * the rest 0 for no figure, or else from 1 for the least figure up to LEVELS for the most, on a
 * logarithmic scale. After GAP, the rest is instead a number of empty cells. */
#define LEVEL_BITS 21
#define LEVELS ((1U << LEVEL_BITS) - 1)
#define GAP 7U
G_STATIC_ASSERT(VERDICT_COUNT <= GAP);

static void append_word(GByteArray *bytes, unsigned kind, uint64_t rest)
{
    const uint32_t word = kind << LEVEL_BITS | (uint32_t)rest;
    g_byte_array_append(bytes, (guint8[]){(guint8)(word >> 16), (guint8)(word >> 8), (guint8)word},
                        3);
}

/* The host that a flow's data leaves, or reaches. */
static uint32_t host_at(const struct group *group, const struct sample *sample, unsigned way)
{
    return sample->hosts[way ^ group->pulled];
}

/* The samples, by their host at one end. Those of a host end at its entry in `ends`. */
struct by_host {
    const struct sample **samples;
    size_t *ends;
};

static struct by_host sort_by_host(const struct group *group, size_t hosts, unsigned way,
                                   const struct sample **order)
{
    const size_t count = group->samples.count;
    struct by_host sorted = {xcalloc(count, sizeof(struct sample *)),
                             xcalloc(hosts + 1, sizeof(size_t))};
    EACH(sample, group->samples)
        sorted.ends[host_at(group, sample, way) + 1]++;
    for (size_t host = 1; host < hosts; host++)
        sorted.ends[host] += sorted.ends[host - 1];
    for (size_t i = 0; i < count; i++) {
        const struct sample *sample = order ? order[i] : &group->samples.at[i];
        sorted.samples[sorted.ends[host_at(group, sample, way)]++] = sample;
    }
    return sorted;
}

/* Of one verdict, a case comes before its retest. */
static bool is_worse(const struct group *group, const struct sample *one,
                     const struct sample *other)
{
    if (sample_verdict(one) != sample_verdict(other))
        return graver(sample_verdict(one), sample_verdict(other)) == sample_verdict(one);
    if ((one->number == RETEST) != (other->number == RETEST))
        return other->number == RETEST;
    return case_dimension(&group->like) == DIM_TIME ? one->value > other->value
                                                    : one->value < other->value;
}

static size_t cell_of(const struct group *group, const struct sample *sample, size_t hosts)
{
    return (group->like.same_host ? 0 : host_at(group, sample, 0) * hosts) +
           host_at(group, sample, 1);
}

/* Senders down and receivers across; one row for cases within a host. The worst flow of a cell
 * wins. The samples are in the order of their cells. */
static json_t *heat_map(const struct group *group, const struct sample **samples, size_t hosts)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    double least = NAN, most = NAN;
    EACH(sample, group->samples)
        if (sample->value > 0) {
            least = fmin(least, sample->value);
            most = fmax(most, sample->value);
        }
    const double steps = most > least ? (LEVELS - 1) / log(most / least) : 0;
    for (size_t i = 0, next = 0; i < group->samples.count; next++) {
        const struct sample *worst = samples[i];
        const size_t cell = cell_of(group, worst, hosts);
        while (++i < group->samples.count && cell_of(group, samples[i], hosts) == cell)
            worst = is_worse(group, samples[i], worst) ? samples[i] : worst;
        for (; next < cell; next += MIN(cell - next, LEVELS))
            append_word(bytes, GAP, MIN(cell - next, LEVELS));
        append_word(bytes, sample_verdict(worst),
                    worst->value > 0 ? 1 + (uint64_t)lround(log(worst->value / least) * steps) : 0);
    }
    g_autofree char *text = g_base64_encode(bytes->data, bytes->len);
    return json_pack("{so so so}", "least", new_real(least), "most", new_real(most), "cells",
                     json_string_nocheck(text));
}

/* For each host: the median of its flows, their number, and how many did not pass; or 0. */
static json_t *shares_of(const struct group *group, struct by_host sorted, size_t hosts)
{
    g_autofree double *values = xcalloc(group->samples.count, sizeof *values);
    json_t *all = json_array();
    for (size_t host = 0, i = 0; host < hosts; host++) {
        size_t measured = 0;
        int flows = 0, bad = 0;
        for (; i < sorted.ends[host]; i++) {
            const struct sample *sample = sorted.samples[i];
            flows += sample->verdict != VERDICT_SKIP;
            bad += sample->verdict == VERDICT_FAIL || sample->verdict == VERDICT_ERROR ||
                   (sample->number == RETEST && sample->outlier);
            if (!isnan(sample->value))
                values[measured++] = sample->value;
        }
        json_array_append_new(
            all,
            flows ? json_pack("[oii]",
                              new_real(measured ? nth_smallest(values, measured, (measured - 1) / 2)
                                                : NAN),
                              flows, bad)
                  : json_integer(0));
    }
    return all;
}

struct room {
    size_t cells, shares;
};

static void add_hosts(json_t *described, const struct group *group, size_t hosts, struct room *room)
{
    if (case_is_collective(&group->like))
        return;
    const size_t cells = MIN(2 * group->samples.count, hosts * hosts);
    const bool mapped =
        hosts > 1 && group->samples.count > 1 && (hosts > 2 || group->like.same_host);
    const struct by_host reached = sort_by_host(group, hosts, 1, nullptr);
    const struct by_host left = sort_by_host(group, hosts, 0, reached.samples);
    if (mapped && cells <= room->cells) {
        json_object_set_new(described, "heat", heat_map(group, left.samples, hosts));
        room->cells -= cells;
    } else if (mapped) {
        json_object_set_new(described, "unmapped", json_true());
    }
    if (hosts <= room->shares) {
        json_object_set_new(described, "sent", shares_of(group, left, hosts));
        if (!group->like.same_host)
            json_object_set_new(described, "received", shares_of(group, reached, hosts));
        room->shares -= hosts;
    }
    free(reached.samples);
    free(reached.ends);
    free(left.samples);
    free(left.ends);
}

static json_t *describe(const struct group_line *line)
{
    const struct group *group = line->group;
    const struct case_result *like = &group->like;
    const bool alone = group->samples.count == 1 && !like->screened;
    return json_pack(
        "{so sI ss ss so so so ss so so so so so sb sb sb sb ss so so}", "name",
        new_text(like->name), "size", (json_int_t)like->size, "metric", metric_names[like->metric],
        "notation", notation_names[like->notation], "min", new_real(group->limits.low), "max",
        new_real(group->limits.high), "interval",
        alone ? new_interval(like->total.interval) : json_null(), "transport",
        transport_names[like->transport], "path",
        new_text(
            path_cell(like->transport, flow_asked(&like->total).tl, flow_rail(&like->total)).text),
        "rail", maybe_text(flow_rail(&like->total)), "median", new_real(group->median), "best",
        new_real(group->best), "worst", new_real(group->worst), "within", like->same_host,
        "collective", case_is_collective(like), "pulled", group->pulled, "both_ways",
        group->both_ways, "verdict", verdict_names[line->verdict], "threshold",
        new_real(group->threshold), "a",
        new_real(like->a.value /
                 (case_dimension(like) == DIM_TIME ? 1 : (double)MAX(like->links, 1))));
}

/* Where not all fit, those with a case that did not pass get their room first. */
json_t *html_groups(const struct groups *groups)
{
    const struct group_lines lines = group_lines(groups);
    g_autofree json_t **described = xcalloc(lines.count, sizeof(json_t *));
    struct room room = {CELLS_MAX, SHARES_MAX};
    size_t count = 0;
    for (int bad = 1; bad >= 0; bad--)
        for (size_t i = 0; i < lines.count; i++)
            if (is_trouble(lines.at[i].verdict) == bad && count++ < GROUPS_MAX)
                add_hosts(described[i] = describe(&lines.at[i]), lines.at[i].group,
                          groups->hosts.count, &room);
    json_t *all = json_array(), *verdicts = json_array();
    for (size_t i = 0; i < lines.count; i++)
        if (described[i])
            json_array_append_new(all, described[i]);
    for (const char *const *name = verdict_names; *name; name++)
        json_array_append_new(verdicts, json_string(*name));
    free(lines.at);
    return json_pack("{so sI so}", "list", all, "count", (json_int_t)count, "verdicts", verdicts);
}
