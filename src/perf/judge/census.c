#include "perf/judge/census.h"

#include "perf/base/alloc.h"

#include <math.h>
#include <string.h>

/* Fewer cases have no median worth the name. */
#define FLEET_MIN 3
/* An outlier also lies this many times farther from the median than the better quartile does. */
#define SPREADS 4

void census_start(struct census *census)
{
    *census = (struct census){.group_numbers = json_object(),
                              .host_numbers = json_object(),
                              .device_numbers = json_object(),
                              .host_names = json_array(),
                              .device_names = json_array()};
}

void census_free(struct census *census)
{
    for (size_t i = 0; i < census->group_count; i++) {
        json_decref(census->groups[i].facts);
        free(census->groups[i].samples);
    }
    free(census->groups);
    json_decref(census->group_numbers);
    json_decref(census->host_numbers);
    json_decref(census->device_numbers);
    json_decref(census->host_names);
    json_decref(census->device_names);
    *census = (struct census){0};
}

static uint32_t intern(json_t *numbers, json_t *names, const char *name)
{
    const size_t number = number_of(numbers, name);
    if (number == json_array_size(names))
        json_array_append_new(names, json_string(name));
    return (uint32_t)number;
}

/* A pair on which UCP chose a worse path belongs with those on which it chose well. */
static const char *asked(const json_t *record, const char *key)
{
    const json_t *request = json_object_get(record, "asked");
    return get_text(json_object_get(request, key) ? request : record, key);
}

static void add_sample(struct census *census, struct group *group, const json_t *record,
                       bool retest)
{
    const json_t *hosts = json_object_get(record, "hosts");
    const json_t *ranks = json_object_get(record, "ranks");
    const json_t *interval = json_object_get(record, "interval");
    const char *peer = json_object_get(record, "peer_device") ? get_text(record, "peer_device")
                                                              : asked(record, "device");
    struct sample sample = {
        census->records,
        .peer_device = intern(census->device_numbers, census->device_names, peer),
        .value = (float)real_or_nan(json_object_get(record, "value")),
        .best = (float)real_or_nan(json_array_get(interval, record_dimension(record) != DIM_TIME)),
        .verdict = record_verdict(record),
        .retest = retest};
    for (size_t side = 0; side < 2; side++) {
        const size_t at = side && json_array_size(hosts) > 1;
        sample.hosts[side] = intern(census->host_numbers, census->host_names, text_at(hosts, at));
        sample.ranks[side] = (int32_t)json_integer_value(json_array_get(ranks, at));
    }
    *APPEND(group->samples, group->count) = sample;
}

void census_add(struct census *census, const json_t *record)
{
    const json_t *hosts = json_object_get(record, "hosts");
    const bool within_host =
        json_array_size(hosts) < 2 || strcmp(text_at(hosts, 0), text_at(hosts, 1)) == 0;
    if (record_verdict(record) != VERDICT_SKIP && !json_object_get(record, "flows")) {
        char *key =
            xformat("%s\n%s\n%s\n%lld %lld %d", get_text(record, "name"), asked(record, "tl"),
                    asked(record, "device"), (long long)get_int(record, "row"),
                    (long long)get_int(record, "size"), within_host);
        const size_t number = number_of(census->group_numbers, key);
        free(key);
        if (number == census->group_count) {
            json_t *facts = json_copy((json_t *)record);
            json_object_update(facts, json_object_get(record, "asked"));
            *APPEND(census->groups, census->group_count) = (struct group){
                facts,
                intern(census->device_numbers, census->device_names, asked(record, "device")),
                within_host,
                within_host || record_dimension(record) == DIM_TIME ||
                    get_flag(record, "bidirectional") ||
                    strcmp(get_text(record, "pattern"), "pingpong") == 0,
                strcmp(get_text(record, "op"), "get") == 0,
                .threshold = NAN};
        }
        add_sample(census, &census->groups[number], record, false);
    }
    census->records++;
}

static void mark_outlier(const struct group *group, struct sample *sample)
{
    sample->outlier = record_dimension(group->facts) == DIM_TIME ? sample->best > group->threshold
                                                                 : sample->best < group->threshold;
}

void census_add_retest(struct census *census, size_t number, const json_t *record)
{
    struct group *group = &census->groups[number];
    add_sample(census, group, record, true);
    mark_outlier(group, &group->samples[group->count - 1]);
}

/* Latencies differ with the number of switches on a path, and a host's own figures are noisier than
 * a link's. */
static double deviation_of(const struct group *group)
{
    if (json_object_get(group->facts, "deviation"))
        return get_real(group->facts, "deviation");
    return record_dimension(group->facts) == DIM_TIME ? 1 : group->within_host ? 0.25 : 0.1;
}

static bool is_ranked(const struct sample *sample)
{
    return !sample->retest && sample->value > 0;
}

/* The median over hosts of each host's own median. One slow host of four spoils half of all pairs,
 * and with them a median over cases; this one holds until half of the hosts are slow. */
static double median_over_hosts(const struct group *group, size_t hosts, bool time)
{
    struct {
        double *values;
        size_t count;
    } *own = xcalloc(hosts, sizeof *own);
    for (const struct sample *sample = group->samples; sample < group->samples + group->count;
         sample++)
        for (size_t side = 0; is_ranked(sample) && side < 2; side++)
            *APPEND(own[sample->hosts[side]].values, own[sample->hosts[side]].count) =
                sample->value;
    double *medians = xcalloc(hosts, sizeof *medians);
    size_t count = 0;
    for (size_t host = 0; host < hosts; host++) {
        if (own[host].count == 0)
            continue;
        sort_values(own[host].values, own[host].count);
        /* Of two in the middle, the better: the other may be a slow partner's. */
        medians[count++] = own[host].values[(own[host].count - time) / 2];
        free(own[host].values);
    }
    sort_values(medians, count);
    const double median = sorted_median(medians, count);
    free(medians);
    free(own);
    return median;
}

static void rank_group(struct group *group, size_t hosts)
{
    const bool time = record_dimension(group->facts) == DIM_TIME;
    double *values = xcalloc(group->count, sizeof *values);
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++)
        if (is_ranked(&group->samples[i]))
            values[count++] = group->samples[i].value;
    sort_values(values, count);
    group->median = median_over_hosts(group, hosts, time);
    group->best = count ? values[time ? 0 : count - 1] : NAN;
    group->worst = count ? values[time ? count - 1 : 0] : NAN;
    if (count >= FLEET_MIN) {
        const double spread =
            fabs(values[time ? count / 4 : count - 1 - count / 4] / group->median - 1);
        const double factor = 1 + fmax(deviation_of(group), SPREADS * spread);
        group->threshold = time ? group->median * factor : group->median / factor;
    }
    free(values);
    for (size_t i = 0; i < group->count; i++)
        mark_outlier(group, &group->samples[i]);
}

void census_rank(struct census *census)
{
    for (size_t i = 0; i < census->group_count; i++)
        rank_group(&census->groups[i], json_array_size(census->host_names));
}

void census_explain(const struct group *group, const struct sample *sample, struct err *why)
{
    const enum dimension dimension = record_dimension(group->facts);
    const double ratio = sample->value / group->median;
    err_set(why, "%s is %.0f%% slower than the fleet's median, %s",
            format_quantity(sample->value, dimension).text, 100 * (fmax(ratio, 1 / ratio) - 1),
            format_quantity(group->median, dimension).text);
}

json_t *census_describe(const struct census *census)
{
    json_t *groups = json_array();
    for (const struct group *group = census->groups; group < census->groups + census->group_count;
         group++) {
        json_int_t cases = 0;
        for (size_t i = 0; i < group->count; i++)
            cases += !group->samples[i].retest;
        const json_t *facts = group->facts;
        if (cases > 1)
            json_array_append_new(
                groups,
                json_pack("{ss ss ss ss sI ss sI so so so}", "name", get_text(facts, "name"),
                          "transport", get_text(facts, "transport"), "tl", get_text(facts, "tl"),
                          "device", get_text(facts, "device"), "size",
                          (json_int_t)get_int(facts, "size"), "metric", get_text(facts, "metric"),
                          "cases", cases, "median", new_real(group->median), "best",
                          new_real(group->best), "worst", new_real(group->worst)));
    }
    return groups;
}
