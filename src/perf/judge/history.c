#include "perf/judge/history.h"

#include "perf/base/alloc.h"

#include <math.h>

/* However steady the runs were, a limit leaves this much room. */
#define MARGIN_MIN 0.03

void series_add(struct series *series, const json_t *record)
{
    const enum dimension dimension = record_dimension(record);
    size_t count;
    double *rounds = record_rounds(record, &count);
    moments_add(&series->runs, log_cost(get_real(record, "value"), dimension));
    sort_values(rounds, count);
    /* From the quartiles, as for a normal distribution, so that one stalled round does not count.
     */
    if (count > 1 && rounds[count / 4] > 0) {
        const double deviation = log(rounds[count - 1 - count / 4] / rounds[count / 4]) / 1.349;
        series->within += deviation * deviation * M_PI_2 / (double)count;
    }
    free(rounds);
}

/* Nearly every case of a suite asks for the same few. */
static double quantile(unsigned degrees, double risk)
{
    static struct {
        unsigned degrees;
        double risk, value;
    } known[8];
    static size_t next;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].degrees == degrees && known[i].risk == risk)
            return known[i].value;
    next = (next + 1) % COUNT_OF(known);
    known[next].degrees = degrees;
    known[next].risk = risk;
    return known[next].value = student_quantile(degrees, risk);
}

/* Runs that happen to agree closely are still no surer than their own rounds. */
struct estimate series_slowdown(const struct series *old, const struct series *new,
                                const struct gate *gate, bool *known)
{
    const unsigned runs = old->runs.count + new->runs.count;
    const double within = (old->within + new->within) / runs;
    *known = runs >= 2 + DEGREES_MIN;
    const double variance =
        *known ? fmax((old->runs.squares + new->runs.squares) / (runs - 2), within) : within;
    const double error = sqrt(variance / old->runs.count + variance / new->runs.count);
    const double change = new->runs.mean - old->runs.mean;
    const unsigned degrees = *known ? runs - 2 : 2 * (ROUNDS_FOR_INTERVAL - 1);
    return (struct estimate){
        expm1(change),
        expm1(change - error * quantile(degrees, FALSE_ALARM_RISK / (double)MAX(gate->cases, 1))),
        expm1(change + error * quantile(degrees, FALSE_PASS_RISK))};
}

/* A prediction interval for one more run. */
struct margin series_margin(const struct series *series, double slow_round, size_t cases)
{
    const double runs = series->runs.count;
    const double deviation = sqrt(fmax(series->runs.squares / (runs - 1), series->within / runs));
    const double predicted = quantile(series->runs.count - 1, FALSE_ALARM_RISK / (double)cases) *
                             deviation * sqrt(1 + 1 / runs);
    const double limit = fmax(fmax(predicted, MARGIN_MIN), slow_round - series->runs.mean);
    /* To fail, the fast end of a run's interval must be past the limit too. */
    return (struct margin){limit, limit + 1.645 * deviation + 1.96 * sqrt(series->within / runs)};
}
