/* One page that needs no network. The verdict and the suspects are plain HTML; page.js draws the
 * rest from the data that follows them. */
#include "perf/base/text.h"
#include "perf/judge/differences.h"
#include "perf/judge/judge.h"
#include "perf/report/cells.h"
#include "perf/report/formats.h"
#include "perf/spec/document.h"

#include <math.h>
#include <string.h>

/* Over all heat maps. At four bytes for three cells, this keeps the page under 20 MB. */
#define CELLS_MAX 8500000
#define TITLE "<title>perftest: "
#define GROUPS_MAX 3000
/* A cell is 0 for no case, else 1 for the best figure up to LEVELS for the worst, or ERROR. */
#define LEVELS 126
#define CELL_ERROR 127
#define CELL_BAD 128

static void put_asset(FILE *out, const char *name)
{
    const struct shipped *asset = shipped_find(shipped_assets, name);
    fwrite(asset->bytes, 1, asset->size, out);
}

/* Takes over `value`. Without a '<', no text can end the script. */
static void put_data(FILE *out, json_t *value)
{
    char *text =
        allocated(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(6)));
    for (const char *at = text; *at; at += *at == '<') {
        const size_t plain = strcspn(at, "<");
        fwrite(at, 1, plain, out);
        at += plain;
        fputs(*at ? "\\u003c" : "", out);
    }
    free(text);
    json_decref(value);
}

/* Senders down and receivers across; one row for cases within a host. The worst case of a cell
 * wins. */
static json_t *heat_map(const struct group *group, size_t hosts, size_t count)
{
    unsigned char *cells = xcalloc(count + 2, 1);
    const double range = log(group->worst / group->best);
    EACH(sample, group->samples) {
        const double share = fabs(range) > 0 ? log(sample->value / group->best) / range : 0;
        const unsigned level = sample->value > 0
                                   ? 1 + (unsigned)lround(fmin(fmax(share, 0), 1) * (LEVELS - 1))
                                   : CELL_ERROR;
        const bool bad = sample->verdict == VERDICT_FAIL || sample->verdict == VERDICT_ERROR;
        unsigned char *cell =
            &cells[(group->like.same_host ? 0 : sample->hosts[0] * hosts) + sample->hosts[1]];
        if (sample->number != RETEST)
            *cell = (unsigned char)MAX(*cell, level + (bad ? CELL_BAD : 0));
    }
    g_autofree char *text = g_base64_encode(cells, roundup(count, 3));
    free(cells);
    return json_string_nocheck(text);
}

static json_t *maybe_text(const char *text)
{
    return text ? new_text(text) : json_null();
}

static json_t *new_interval(struct interval interval)
{
    return isfinite(interval.low + interval.high) ? json_pack("[ff]", interval.low, interval.high)
                                                  : json_null();
}

static json_t *new_names(struct names names)
{
    json_t *array = json_array();
    EACH(name, names)
        json_array_append_new(array, new_text(or_empty(*name)));
    return array;
}

static json_t *new_cells(struct cells cells)
{
    json_t *array = json_array();
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        json_array_append_new(array, new_text(cells.at[i].text));
    return array;
}

static bool has_bad_case(const struct group *group)
{
    EACH(sample, group->samples)
        if (is_trouble(sample->verdict))
            return true;
    return false;
}

static json_t *describe_group(const struct group *group, bool bad)
{
    const struct case_result *like = &group->like;
    const double flows = (double)MAX(like->links, 1);
    return json_pack(
        "{so sI ss so so so so so so so sb sb so*}", "name", new_text(like->name), "size",
        (json_int_t)like->size, "metric", metric_names[like->metric], "min",
        new_real(like->total.min / flows), "max", new_real(like->total.max / flows), "interval",
        like->links || like->bidirectional ? json_null() : new_interval(like->total.interval),
        "path",
        new_text(
            path_cell(like->transport, flow_asked(&like->total).tl, flow_rail(&like->total)).text),
        "median", new_real(group->median), "best", new_real(group->best), "worst",
        new_real(group->worst), "within", like->same_host, "bad", bad, "a",
        isnan(like->a.value) ? NULL : json_real(like->a.value / flows));
}

/* Where not every map fits, those with a bad case come first. */
static json_t *describe_groups(const struct groups *groups)
{
    const size_t hosts = groups->hosts.count;
    json_t *all = json_array();
    size_t room = CELLS_MAX;
    for (int bad = 1; bad >= 0; bad--)
        EACH(group, *groups) {
            if (has_bad_case(group) != bad || (!bad && group->measured == 0) ||
                json_array_size(all) == GROUPS_MAX)
                continue;
            const size_t cells = group->like.same_host ? hosts : hosts * hosts;
            json_t *described = describe_group(group, bad);
            if (hosts > 1 && group->samples.count > 1 && cells <= room) {
                json_object_set_new(described, "heat", heat_map(group, hosts, cells));
                room -= cells;
            }
            json_array_append_new(all, described);
        }
    return all;
}

static json_t *describe_case(const struct case_result *c, bool comparison)
{
    const struct flow *total = &c->total;
    json_t *described = json_pack(
        "{so sI ss so ss so so so so so so}", "cells", new_cells(case_cells(c, comparison)), "size",
        (json_int_t)c->size, "metric", metric_names[c->metric], "value", new_real(total->value),
        "verdict", verdict_names[total->verdict], "reason", new_text(or_empty(total->reason)),
        "repeat", maybe_text(c->repeat), "limit_origin", maybe_text(total->limit_origin),
        "limit_source", maybe_text(total->limit_source), "slowdown", new_real(c->slowdown),
        "slowdown_interval", new_interval(c->slowdown_interval));
    for (size_t i = 0; i + 1 < c->distribution.count; i += 2)
        json_array_append_new(get_or_make(described, "distribution", json_array),
                              json_pack("[ff]", c->distribution.at[i], c->distribution.at[i + 1]));
    for (size_t i = 0; case_dimension(c) == DIM_TIME && i < MIN(total->rounds.count, 24); i++)
        json_array_append_new(get_or_make(described, "rounds", json_array),
                              json_real(total->rounds.at[i]));
    return described;
}

static json_t *describe_hosts(struct host_list hosts)
{
    json_t *all = json_object();
    EACH(host, hosts) {
        const struct setting_list traits = host_traits(host);
        json_t *own = json_object();
        EACH(trait, traits)
            json_object_set_new(own, trait->name, new_text(trait->value));
        json_object_set_new(all, or_empty(host->name), own);
        free(traits.at);
    }
    return all;
}

static json_t *describe_run(const struct page *page)
{
    const struct result *result = page->result;
    const struct digest *digest = page->digest;
    const bool comparison = is_comparison(result);
    json_t *cases = json_array(), *skips = json_object();
    EACH(c, digest->troubles)
        json_array_append_new(cases, describe_case(c, comparison));
    EACH(c, digest->others)
        json_array_append_new(cases, describe_case(c, comparison));
    EACH(skipped, digest->skips)
        json_object_set_new(skips, skipped->why, new_names(skipped->rows));
    return json_pack("{so* so so so so so so sI so so so}", "tolerance",
                     comparison ? json_real(result->rules.tolerance) : NULL, "started",
                     maybe_text(result->started), "release", maybe_text(result->release), "command",
                     maybe_text(result->command), "hosts", describe_hosts(result->hosts), "heading",
                     new_cells(heading_cells(comparison)), "cases", cases, "count",
                     (json_int_t)(digest->trouble_count + digest->other_count), "groups",
                     describe_groups(page->groups), "names", new_names(page->groups->hosts),
                     "skips", skips);
}

static void put_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    put_markup_text(out, text);
    fprintf(out, "</%s>", tag);
}

static void put_suspects(FILE *out, struct suspect_list suspects)
{
    if (suspects.count == 0)
        return;
    fputs("<section id=suspects><h2>Suspects</h2><table><tr><th>Part<th>Evidence<th>Tests", out);
    EACH(suspect, suspects) {
        g_autofree char *title = suspect_title(suspect), *tests = names_join(suspect->tests, 4);
        fputs("<tr>", out);
        put_element(out, "th", title);
        put_element(out, "td", or_empty(suspect->reason));
        put_element(out, "td", tests);
    }
    fputs("</table></section>\n", out);
}

static void put_remarks(FILE *out, const struct result *result)
{
    struct remarks remarks = remarks_of(result);
    for (const struct remark *remark = remarks.at; remark < remarks.at + REMARK_COUNT; remark++) {
        if (remark->lines.count == 0)
            continue;
        fprintf(out, "<section><h2>%s</h2><ul>", remark->title);
        for (size_t i = 0; i < MIN(remark->lines.count, DIGEST_MAX); i++)
            put_element(out, "li", remark->lines.at[i]);
        fputs("</ul></section>\n", out);
    }
    remarks_free(&remarks);
}

static void html_tail(const struct page *page)
{
    const struct result *result = page->result;
    const char *verdict = verdict_names[result->summary.verdict];
    FILE *out = page->out;
    char *counts = counts_text(result);
    fprintf(out,
            "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport "
            "content=\"width=device-width\">\n"
            "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
            "'unsafe-inline'; script-src 'unsafe-inline'\">\n" TITLE "%s</title>\n<style>\n",
            verdict);
    put_asset(out, "page.css");
    fprintf(out, "</style>\n<header><h1>perftest <span class=\"verdict %s\">%s</span></h1>",
            verdict, verdict);
    put_element(out, "p", or_empty(result->summary.scope));
    put_element(out, "p", counts);
    fputs("</header>\n", out);
    put_suspects(out, result->summary.suspects);
    put_remarks(out, result);
    fputs("<main></main><noscript>The charts and the table of cases need "
          "JavaScript.</noscript>\n<script id=run type=application/json>",
          out);
    put_data(out, describe_run(page));
    fputs("</script>\n<script>\n", out);
    put_asset(out, "charts.js");
    put_asset(out, "page.js");
    fputs("</script></html>\n", out);
    free(counts);
}

const struct writer html_writer = {TITLE, .tail = html_tail};
