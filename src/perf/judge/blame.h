/* Which part the bad cases of one group follow. docs/cluster.md explains the reasoning. */
#pragma once

#include "perf/judge/census.h"
#include "perf/judge/topology.h"

/* Which bad cases are enough to name a part, besides a bad retest. */
enum trust {
    TRUST_RETESTS,  /* none */
    TRUST_VERDICTS, /* failures and errors, but not mere outliers */
    TRUST_ALL,
};

struct finding {
    enum { FOUND_END, FOUND_SOUND_END, FOUND_PAIR, FOUND_SWITCH } kind;
    size_t group;
    uint32_t hosts[2]; /* an end has only the first; a pair's data flows from first to second */
    uint32_t device;   /* of an end */
    bool receiving;    /* likewise */
    size_t node;       /* the switch */
};

/* A case to run again, alone. */
struct retest {
    size_t group;
    int ranks[2];
};

struct blame {
    struct finding *findings;
    size_t finding_count;
    struct retest *retests; /* that would settle what is still open */
    size_t retest_count;
    size_t
        uniform_groups; /* with bad cases on several hosts, and no good one to set against them */
};

/* Also marks the samples that the findings explain. The census must be ranked. */
struct blame blame_find(struct census *census, const struct topology *topology, enum trust trust);
void blame_free(struct blame *blame);
