/* How much slower side B is than side A, and the verdict on that. docs/method.md has the method. */
#pragma once

#include "perf/judge/stats.h"
#include "perf/model/case.h"

/* The chance, for a whole suite, of failing although no case is past the tolerance. */
#define FALSE_ALARM_RISK 0.01
/* The chance, for a case that is just at the tolerance, of passing. */
#define FALSE_PASS_RISK 0.025

struct gate {
    double tolerance; /* 0.05 for 5% */
    double cases;     /* the risk of a false alarm is one part in this many */
};

/* A soak has no set number of laps, so they get 1/2, 1/6, 1/12... of the risk, which adds up to 1.
 */
static inline struct gate gate_of(const struct rules *rules, int64_t lap)
{
    const double laps = rules->soak ? (double)(lap + 1) * (double)(lap + 2) : 1;
    return (struct gate){rules->tolerance, (double)MAX(rules->gate_cases, 1) * laps};
}

/* The logarithm of the time that the work takes, up to a constant. */
static inline double log_cost(double value, enum dimension dimension)
{
    return __builtin_log(value) * (dimension == DIM_TIME ? 1 : -1);
}

/* From differences in log_cost(), B less A, which it sorts. Each end holds at its risk however
 * often it is looked at. An end that the pairs cannot yet support is NaN. */
struct estimate slowdown_from_pairs(const struct gate *gate, double *differences, size_t count);
/* The same from a case whose two sides had their rounds in pairs. */
struct estimate slowdown_paired(const struct gate *gate, const struct case_result *c);

enum verdict gate_verdict(const struct gate *gate, struct estimate slowdown);

/* Stores the slowdown in the case, and gives it the gate's verdict with a reason. */
void judge_slowdown(struct case_result *c, const struct gate *gate, struct estimate slowdown);

/* With fewer degrees of freedom, the variation between runs counts as unknown. */
#define DEGREES_MIN 2

/* Judges a case of `compare`, which has its slowdown and its numbers of runs. */
void judge_compared_runs(struct case_result *c, double tolerance);
