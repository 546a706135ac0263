/* How much slower side B is than side A, and the verdict on that. docs/method.md has the method. */
#pragma once

#include "perf/judge/verdict.h"

/* The chance, for a whole suite, of failing although no case is past the tolerance. */
#define FALSE_ALARM_RISK 0.01
/* The chance, for a case that is just at the tolerance, of passing. */
#define FALSE_PASS_RISK 0.025

struct gate {
    double tolerance; /* 0.05 for 5% */
    size_t cases;     /* that share the risk of a false alarm */
};

/* The logarithm of the time that the work takes, up to a constant. */
static inline double log_cost(double value, enum dimension dimension)
{
    return __builtin_log(value) * (dimension == DIM_TIME ? 1 : -1);
}

/* From differences in log_cost(), B less A, which it sorts. Each end holds at its risk however
 * often it is looked at. An end that the pairs cannot yet support is NaN. */
struct estimate slowdown_from_pairs(const struct gate *gate, double *differences, size_t count);
/* The same from two records whose rounds were taken in pairs. */
struct estimate slowdown_paired(const struct gate *gate, const json_t *a, const json_t *b);

enum verdict gate_verdict(const struct gate *gate, struct estimate slowdown);

/* Stores the slowdown in the record, and gives it the gate's verdict with a reason. */
void judge_slowdown(json_t *record, const struct gate *gate, struct estimate slowdown);

/* Makes `b` the record of the comparison. Each side has been judged, or else one has stopped. */
void judge_comparison(const json_t *a, json_t *b, const struct gate *gate);
