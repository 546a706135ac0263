#include "perf/judge/counters.h"

#include "perf/model/case.h"
#include "perf/spec/test.h"

#include <string.h>

static const struct counter_meaning {
    const char *name;
    enum cause cause;
    int64_t maximum;
    const char *event; /* for a change that we count ourselves */
} meanings[] = {{"went_down", CAUSE_FLAP, .event = "the link went down"},
                {"rate_fell", CAUSE_RATE, .event = "the link trained again, at a lower rate"},
                {"mtu_fell", CAUSE_MTU, .event = "its MTU fell during the run"},
#define COUNTER(kind, folder, name, cause, maximum) {name, CAUSE_##cause, maximum},
#include "perf/model/counters.def"
#undef COUNTER
                {nullptr, CAUSE_NONE}};

static const struct counter_meaning *meaning_of(const char *counter)
{
    const struct counter_meaning *meaning = meanings;
    while (meaning->name && strcmp(meaning->name, or_empty(counter)) != 0)
        meaning++;
    return meaning;
}

bool counter_is_stuck(const char *name, int64_t value)
{
    return value > 0 && value == meaning_of(name)->maximum;
}

/* One entry for each counter of each port, with the time of its first rise. */
static struct counter_rise_list sum_rises(struct counter_rise_list rises)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(nullptr, nullptr);
    struct counter_rise_list sums = {};
    EACH(rise, rises) {
        const uint64_t key =
            hash_mix(hash_mix(hash_mix(0, (uintptr_t)rise->host), (uintptr_t)rise->device),
                     (uintptr_t)rise->counter);
        const size_t number = number_of(numbers, AS_KEY(key));
        if (number >= sums.count)
            *PUSH(sums) = *rise;
        else
            sums.at[number].rise += rise->rise;
    }
    return sums;
}

struct names counters_describe(struct counter_rise_list rises)
{
    struct counter_rise_list sums = sum_rises(rises);
    struct names lines = {};
    EACH(sum, sums)
        *PUSH(lines) =
            intern_format("%s %s: %s rose by %lld", or_empty(sum->host), or_empty(sum->device),
                          or_empty(sum->counter), (long long)sum->rise);
    free(sums.at);
    return lines;
}

static const char *rail_of(const struct result *result, const char *host, const char *device)
{
    EACH(rail, result->rails)
        EACH(port, rail->ports)
            if (port->name == host && port->value == device)
                return rail->name;
    return device;
}

static bool has_competing_flows(const struct result *result)
{
    bool competing =
        result->rules.pairing == PAIRING_BISECTION || result->rules.pairing == PAIRING_INCAST;
    struct test test;
    EACH(row, result->spec)
        competing |= test_parse(&test, row->settings, &(enum key){}, &(struct err){}) &&
                     test.background != BACKGROUND_NONE;
    return competing;
}

/* Flows that compete fill queues by design, and RDMA's loss counters then rise. */
void counters_check(const struct result *result, struct port_fault_list *faults)
{
    static const char *const words[] = {[CAUSE_LOSS] = "it loses packets",
                                        [CAUSE_FLAP] = "the link flapped",
                                        [CAUSE_ERRORS] = "the link has errors"};
    const bool congested = has_competing_flows(result);
    struct counter_rise_list sums = sum_rises(result->events.counter_rises);
    g_autoptr(GHashTable) named = g_hash_table_new(nullptr, nullptr);
    EACH(sum, sums) {
        const struct counter_meaning *meaning = meaning_of(sum->counter);
        const enum cause cause = meaning->cause;
        const uint64_t key =
            hash_mix(hash_mix(hash_mix(0, cause), (uintptr_t)sum->host), (uintptr_t)sum->device);
        if (cause == CAUSE_NONE || (cause == CAUSE_LOSS && congested) ||
            !g_hash_table_add(named, AS_KEY(key)))
            continue;
        const char *what = meaning->event ? meaning->event
                                          : intern_format("%s: %s rose by %lld", words[cause],
                                                          sum->counter, (long long)sum->rise);
        *PUSH(*faults) = (struct port_fault){
            cause,
            sum->host,
            nullptr,
            sum->device,
            rail_of(result, sum->host, sum->device),
            intern_format(
                "%s, first seen at %s; check the cable, the transceivers and the switch port", what,
                or_empty(sum->seen)),
            cause == CAUSE_LOSS ? sum->rise : 0};
    }
    free(sums.at);
}
