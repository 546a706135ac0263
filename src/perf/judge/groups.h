/* Every flow of a run in a few bytes, grouped with those that do the same on other hosts. */
#pragma once

#include "perf/judge/hashed.h"

#define RETEST UINT32_MAX
/* A good case of the run that --retest was given. */
#define STANDING (RETEST - 1)

struct sample {
    uint32_t number; /* of its case in the run, STANDING or RETEST */
    uint32_t hosts[2];
    uint16_t slots[2];
    uint32_t step,
        time; /* of its case; in seconds since 1970, a bad one's start and a good one's end */
    float value, best; /* NaN without a figure; `best` is the fast end of its interval */
    uint16_t trouble;  /* its place among the group's troubles, from 1; or 0 */
    uint8_t verdict;
    bool pooled : 1;     /* its figure is a share of a total, and says nothing of its own ends */
    bool excused : 1;    /* it is unjudged by design */
    bool known : 1;      /* if it fails, that is accepted */
    bool outlier : 1;    /* too far from the fleet's median */
    bool hashed : 1;     /* only some of its paths are bad, so its ends are good */
    bool explained : 1;  /* by a suspect that blame has named */
    bool follow_up : 1;  /* a retest in the midst of a soak */
    bool replayed : 1;   /* of a retest that ran a whole step again; it is pooled too */
    bool crowded : 1;    /* slow only beside other flows */
    bool planned : 1;    /* and no slower than the site file's oversubscription allows */
    bool together : 1;   /* it ran with all the ports of its two hosts */
    bool fine_alone : 1; /* see flow.alone */
    bool jammed : 1;     /* together.h has explained it */
};

/* What a flow that did not pass was held to. */
struct trouble {
    double min, max;
    const char *origin, *source, *reason;
};

/* A case of a collective; see teams.h. */
struct team {
    size_t first, hosts; /* of its samples */
    size_t ranks;
    double usual; /* the figure of teams of its size */
};

struct group {
    struct case_result like; /* the first case, without its flows */
    bool both_ways;          /* a slow direction would show at either end */
    bool pulled;             /* the data flows to the initiator */
    LIST_OF(struct sample) samples;
    LIST_OF(struct team) teams;
    LIST_OF(struct trouble) troubles; /* the first few thousand */
    struct names devices;             /* by host, as far as the group has any */
    size_t measured;                  /* samples with a figure */
    size_t watched;                   /* samples that judge_follow_ups() has seen */
    double crowding;        /* the ratio of an oversubscription that is as planned, or 0 */
    struct interval limits; /* the min and max of a flow, from the first that has a figure */
    LIST_OF(struct alone {
        size_t sample;
        double value;
    })
    alone;             /* the figures of the samples that were fine alone */
    const char *apart; /* why some case did not run with all ports, or nullptr */

    /* Set by groups_rank(). */
    size_t hosts;
    double median, best, worst;
    double threshold; /* past which a figure is an outlier; NaN for too few hosts */
};

struct groups {
    struct group *at;
    size_t count;
    struct names hosts; /* by number */
    GHashTable *numbers, *host_numbers;
    struct path_record paths;
};

/* Hosts get their numbers in this order, and any others after them. */
void groups_start(struct groups *groups, struct host_list hosts);
void groups_free(struct groups *groups);

/* A case that did not run for a port's fault is no evidence, and is left out. */
void groups_add(struct groups *groups, const struct case_result *c, uint32_t number);

/* Sets each group's figures, which retests do not move, and if asked finds the outliers. */
void groups_rank(struct groups *groups, bool with_outliers);

static inline bool is_same_test(const struct group *a, const struct group *b)
{
    return a->like.row.value == b->like.row.value && a->like.size == b->like.size;
}

static inline bool is_past_threshold(const struct group *group, const struct sample *sample)
{
    return case_dimension(&group->like) == DIM_TIME ? sample->best > group->threshold
                                                    : sample->best < group->threshold;
}

/* Whether the sample skipped what others of its group could do. */
static inline bool sample_is_lapse(const struct group *group, const struct sample *sample)
{
    return sample->verdict == VERDICT_SKIP && group->measured > 0 && group->hosts > 1;
}

/* The figure past which a case is an outlier, from the median and the better quartile of its like.
 */
double outlier_threshold(const struct case_result *c, double median, double quartile);

const char *outlier_reason(const struct group *group, const struct sample *sample);

/* Each group of more than one case. */
struct group_summary_list groups_describe(const struct groups *groups);
