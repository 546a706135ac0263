#include "perf/judge/hashed.h"

#include "perf/judge/stats.h"

#include <math.h>

/* Paths differ by this much through noise alone. */
#define ALIKE 1.08
/* Paths pass different switches, and their packets reach different CPUs. */
#define RATE_DEVIATION 0.25
#define TIME_DEVIATION 1.0
#define BUSY_CPU 0.9

static bool has_worst(const struct flow *flow)
{
    return flow->worst_path.known && (size_t)flow->worst_path.value < flow->paths.count;
}

double usual_path(const struct case_result *c, const struct flow *flow)
{
    g_autofree double *values = xcalloc(flow->paths.count, sizeof *values);
    for (size_t i = 0; i < flow->paths.count; i++)
        values[i] = flow->paths.at[i].value;
    return has_worst(flow) ? typical_good(values, flow->paths.count, case_is_time(c)) : NAN;
}

/* A path's own figure is a mean, so a percentile cannot be set against it. */
static double worst_of(const struct case_result *c, const struct flow *flow)
{
    return metric_percentile(c->metric) > 0 ? flow->paths.at[flow->worst_path.value].value
                                            : flow->value;
}

bool path_stands_out(const struct case_result *c, const struct flow *flow, double link_rate,
                     struct err *why)
{
    if (!has_worst(flow) || c->same_host)
        return false;
    bool busy = false;
    EACH(end, flow->ends)
        busy |= c->wait == WAIT_SLEEP && end->cpu_use > BUSY_CPU;
    const double deviation = !isnan(c->deviation)      ? c->deviation
                             : case_is_time(c) || busy ? TIME_DEVIATION
                                                       : RATE_DEVIATION;
    const double best = flow->paths.at[flow->worst_path.value].value;
    double usual = usual_path(c, flow);
    if (link_rate > 0 && case_dimension(c) == DIM_BANDWIDTH && usual > link_rate)
        usual = link_rate;
    if (!(case_slowness(c, best, usual) > 1 + deviation))
        return false;
    err_set(why, "%s on the worst path is too far from the others",
            format_noted(case_quantity(c, flow->value)).text);
    return true;
}

bool has_slow_path(const struct case_result *c, const struct flow *flow)
{
    const double usual = flow->verdict == VERDICT_FAIL && !c->same_host ? usual_path(c, flow) : NAN;
    return !isnan(usual) && case_slowness(c, worst_of(c, flow), usual) > ALIKE &&
           !(usual < flow->min) && !(usual > flow->max);
}

enum path_state *path_states(const struct case_result *c, const struct flow *flow)
{
    enum path_state *states = xcalloc(flow->paths.count, sizeof *states);
    const double usual = usual_path(c, flow);
    const bool slow = has_slow_path(c, flow), sound = slow || !is_trouble(flow->verdict);
    const double halfway = slow ? sqrt(case_slowness(c, worst_of(c, flow), usual)) : INFINITY;
    for (size_t i = 0; i < flow->paths.count; i++) {
        const struct hashed_path *path = &flow->paths.at[i];
        const double own = case_slowness(c, path->value, usual);
        if (slow && ((size_t)flow->worst_path.value == i ||
                     (own > halfway && path->runs >= RUNS_TO_CONFIRM)))
            states[i] = PATH_SLOW;
        else
            states[i] = sound && own < fmin(halfway, ALIKE) ? PATH_GOOD : PATH_UNCLEAR;
    }
    return states;
}

const char *slow_paths_text(const struct case_result *c, const struct flow *flow)
{
    g_autofree enum path_state *states = path_states(c, flow);
    const double usual = usual_path(c, flow);
    size_t slow = 0;
    for (size_t i = 0; i < flow->paths.count; i++)
        slow += states[i] == PATH_SLOW;
    return intern_format("at least %zu of %zu paths %s slow, where the good ones read %s", slow,
                         flow->paths.count, slow == 1 ? "is" : "are",
                         format_noted(case_quantity(c, usual)).text);
}
