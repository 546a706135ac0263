/* A case as a list of flows, and what tells it from other cases. */
#pragma once

#include "perf/model/model.h"

/* A case of one flow is that flow. */
static inline struct flow_list case_flows(const struct case_result *c)
{
    return c->flows.count ? c->flows : (struct flow_list){(struct flow *)&c->total, 1};
}

/* Side 0 posts, and side 1 serves. A flow with one end has the same on both sides. */
static inline size_t flow_index(const struct flow *flow, unsigned side)
{
    return side && flow->hosts.count ? flow->hosts.count - 1 : 0;
}

static inline const char *flow_host(const struct flow *flow, unsigned side)
{
    return flow->hosts.count ? flow->hosts.at[flow_index(flow, side)] : nullptr;
}

static inline int64_t flow_rank(const struct flow *flow, unsigned side)
{
    return flow_index(flow, side) < flow->ranks.count ? flow->ranks.at[flow_index(flow, side)] : 0;
}

static inline int64_t flow_slot(const struct flow *flow, unsigned side)
{
    return flow_index(flow, side) < flow->slots.count ? flow->slots.at[flow_index(flow, side)] : 0;
}

/* The path that the plan gave, whatever UCP made of it. */
static inline struct asked_path flow_asked(const struct flow *flow)
{
    return (struct asked_path){flow->asked.tl ? flow->asked.tl : flow->tl,
                               flow->asked.device ? flow->asked.device : flow->device};
}

static inline const char *flow_device(const struct flow *flow, unsigned side)
{
    return side && flow->peer_device ? flow->peer_device : flow_asked(flow).device;
}

static inline const char *flow_rail(const struct flow *flow)
{
    return flow->rail ? flow->rail : flow_asked(flow).device;
}

static inline enum dimension case_dimension(const struct case_result *c)
{
    return metric_dimension(c->metric);
}

static inline bool case_is_time(const struct case_result *c)
{
    return case_dimension(c) == DIM_TIME;
}

/* How many times as slow as `usual` one of its figures is. */
static inline double case_slowness(const struct case_result *c, double value, double usual)
{
    return case_is_time(c) ? value / usual : usual / value;
}

/* One of its figures, in the units that the user gave. */
static inline struct quantity case_quantity(const struct case_result *c, double value)
{
    return (struct quantity){metric_unit(c->metric), value, c->notation};
}

/* Its one flow lists all its members. */
static inline bool case_is_collective(const struct case_result *c)
{
    return BIT(c->op) & OPS_COLLECTIVE;
}

static inline bool case_has_several_connections(const struct case_result *c)
{
    return c->flows.count > (c->bidirectional ? 2U : 1U);
}

/* Whether several connections go to one responder. */
static inline bool case_is_incast(const struct case_result *c)
{
    const size_t connections = c->flows.count / (c->bidirectional ? 2 : 1);
    return connections > 1 && !c->ports && c->total.hosts.count == connections + 1;
}

/* Whether a verdict calls for an explanation. */
static inline bool is_trouble(enum verdict verdict)
{
    return verdict == VERDICT_FAIL || verdict == VERDICT_INCONCLUSIVE || verdict == VERDICT_ERROR;
}

/* One of the `ports` of a case, as the sum of the flows that share it. It borrows from the first.
 */
struct flow case_port(const struct case_result *c, size_t port);
/* A flow of a case, as a case of its own that borrows from both. */
struct case_result case_part(const struct case_result *c, struct flow flow);

void flow_set_verdict(struct flow *flow, enum verdict verdict, const char *reason);
/* Gives a case a skip or an error, and so no figure. */
void case_set_unmeasured(struct case_result *c, enum verdict verdict, const char *reason);

/* A case's identity is what it does, and between which ends. An end is a host and a place among its
 * ranks, so no identity depends on the numbers that a launcher gave out. The laps of a soak share
 * one identity. */
struct identity {
    uint64_t test; /* the same for the cases that do the same on other hosts */
    uint64_t whole;
};

/* `aliases`, which may be nullptr, gives other names to hosts. */
struct identity case_identity(const struct case_result *c, GHashTable *aliases);
/* An identity as the key of a map that compares pointers. */
#define AS_KEY(hash) ((void *)(uintptr_t)(hash))

/* Folds one more value into a hash, which is good within this process. Either may be a plain
 * number or a pointer. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    hash = (hash * UINT64_C(0xd6e8feb86659fd93) ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 29) + 1;
}

bool row_is_of_case(const struct stored_row *row, const struct case_result *c);
/* The place of a case's row in the spec of another run. */
struct optional row_of_case(struct stored_row_list spec, const struct case_result *c);

/* What tells a case from all others of its run, but for its lap. */
static inline void *case_key(const struct case_result *c)
{
    return AS_KEY(hash_mix(case_identity(c, nullptr).whole, (uint64_t)c->row.value));
}

/* The number of cases with a verdict. */
int64_t *count_of(struct counts *counts, enum verdict verdict);

/* The hosts on either side of one, from the nearest outwards; `nth` counts from 1. */
static inline size_t nth_neighbour(size_t host, size_t nth, size_t hosts)
{
    return (host + (nth % 2 ? hosts - (nth + 1) / 2 : nth / 2)) % hosts;
}

/* The same for both directions. */
static inline void *host_pair_key(size_t one, size_t other)
{
    return AS_KEY(hash_mix(hash_mix(1, MIN(one, other)), MAX(one, other)));
}
