#include "perf/report/cells.h"

#include "perf/judge/judge.h"
#include "perf/judge/known.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

/* A text that does not fit is cut between characters. */
PRINTF_LIKE(1) static struct cell cell(const char *format, ...)
{
    struct cell made;
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(made.text, sizeof made.text, format, args);
    va_end(args);
    size_t end = sizeof made.text - 4;
    if (length >= (int)sizeof made.text) {
        while (end > 0 && (made.text[end] & 0xc0) == 0x80)
            end--;
        memcpy(made.text + end, "...", 4);
    }
    return made;
}

struct cell path_cell(enum transport transport, const char *tl, const char *device)
{
    return cell("%s%s%s%s%s", transport_names[transport], tl || device ? " " : "", or_empty(tl),
                tl && device ? "/" : "", or_empty(device));
}

/* A rank is named only where its host does not tell it from the others. */
static struct cell end_cell(const struct flow *flow, unsigned side)
{
    const bool shared = flow->slots.count > 0 ||
                        (flow->hosts.count > 1 && flow_host(flow, 0) == flow_host(flow, 1));
    return shared ? cell("%s:%d", or_empty(flow_host(flow, side)), (int)flow_rank(flow, side))
                  : cell("%s", or_empty(flow_host(flow, side)));
}

static struct cell ends_cell(const struct flow *flow)
{
    return flow->hosts.count < 2 ? end_cell(flow, 0)
                                 : cell("%s to %s", end_cell(flow, 0).text, end_cell(flow, 1).text);
}

static struct cell ranks_cell(const struct case_result *c)
{
    const char *first = or_empty(flow_host(&c->total, 0)),
               *last = or_empty(flow_host(&c->total, 1));
    if (case_is_collective(c))
        return c->total.hosts.count < 2
                   ? cell("%s", first)
                   : cell("%zu ranks, %s..%s", c->total.hosts.count, first, last);
    if (c->ports > 1)
        return cell("%s and %s", first, last);
    if (case_has_several_connections(c))
        return case_is_incast(c) ? cell("%zu flows to %s", c->flows.count, last)
                                 : cell("%zu flows, %s..%s", c->flows.count, first, last);
    return ends_cell(&c->total);
}

static struct cell size_cell(int64_t size)
{
    return cell("%s", format_size((uint64_t)size).text);
}

struct cell figure_cell(const struct case_result *c, double value)
{
    return cell("%s", isfinite(value) ? format_noted(case_quantity(c, value)).text : "");
}

static struct cell range_cell(const struct case_result *c, double low, double high)
{
    struct cell from = figure_cell(c, low), to = figure_cell(c, high);
    if (!*from.text || !*to.text)
        return cell("%s%s%s", *to.text ? "max " : *from.text ? "min " : "", from.text, to.text);
    char *unit = from.text + strcspn(from.text, " ");
    if (strcmp(unit, to.text + strcspn(to.text, " ")) == 0)
        *unit = '\0';
    return cell("%s..%s", from.text, to.text);
}

static struct cell slowdown_cell(const struct case_result *c)
{
    const struct interval interval = c->slowdown_interval;
    if (!isfinite(interval.low + interval.high))
        return isfinite(c->slowdown) ? cell("%+.1f%%", 100 * c->slowdown) : cell("%s", "");
    return cell("%+.1f%% (%+.1f..%+.1f)", 100 * c->slowdown, 100 * interval.low,
                100 * interval.high);
}

struct cells heading_cells(bool comparison)
{
    if (comparison)
        return (struct cells){
            {{"TEST"}, {"PATH"}, {"HOSTS"}, {"SIZE"}, {"A"}, {"B"}, {"SLOWDOWN (95% OR MORE)"}}};
    return (struct cells){
        {{"TEST"}, {"PATH"}, {"HOSTS"}, {"SIZE"}, {"VALUE"}, {"95% INTERVAL"}, {"LIMITS"}}};
}

struct cells flow_cells(const struct case_result *c, const struct flow *flow, bool comparison)
{
    struct cells cells = {
        {{"  flow"}, path_cell(c->transport, flow->tl, flow->device), ends_cell(flow)}};
    const double limit = flow->value > flow->max || isnan(flow->min) ? flow->max : flow->min;
    if (isfinite(flow->value))
        cells.at[comparison ? COLUMN_FIRST : COLUMN_VALUE] =
            cell("%s", format_apart(case_quantity(c, flow->value), limit).text);
    if (!comparison) {
        cells.at[COLUMN_FIRST] = c->screened
                                     ? cell("(a quick check)")
                                     : range_cell(c, flow->interval.low, flow->interval.high);
        cells.at[COLUMN_SECOND] = range_cell(c, flow->min, flow->max);
    }
    return cells;
}

struct cells case_cells(const struct case_result *c, bool comparison)
{
    struct cells cells = flow_cells(c, &c->total, comparison);
    cells.at[COLUMN_NAME] = cell("%s", c->name);
    cells.at[COLUMN_RANKS] = ranks_cell(c);
    cells.at[COLUMN_SIZE] = size_cell(c->size);
    if (comparison) {
        cells.at[COLUMN_VALUE] = figure_cell(c, c->a.value);
        cells.at[COLUMN_SECOND] = slowdown_cell(c);
    }
    return cells;
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int test_order(const struct case_result *a, const struct case_result *b)
{
    const int steps[] = {
        compare(a->row.value, b->row.value),
        strverscmp(or_empty(flow_asked(&a->total).tl), or_empty(flow_asked(&b->total).tl)),
        strverscmp(or_empty(flow_rail(&a->total)), or_empty(flow_rail(&b->total))),
        compare(a->size, b->size), compare(a->offset.value, b->offset.value)};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (steps[i])
            return steps[i];
    return 0;
}

int case_order(const void *one, const void *other)
{
    const struct case_result *a = one, *b = other;
    int order = a->lap != b->lap ? compare(a->lap, b->lap) : test_order(a, b);
    for (unsigned side = 0; side < 2 && !order; side++)
        order = compare(flow_rank(&a->total, side), flow_rank(&b->total, side));
    return order;
}

static int line_order(const void *one, const void *other)
{
    const struct group *a = ((const struct group_line *)one)->group,
                       *b = ((const struct group_line *)other)->group;
    const int order = test_order(&a->like, &b->like);
    return order ? order : (a > b) - (a < b);
}

struct group_lines group_lines(const struct groups *groups)
{
    struct group_lines lines = {};
    EACH(group, *groups) {
        struct group_line line = {group, .verdict = VERDICT_SKIP};
        EACH(sample, group->samples)
            if (sample->number != RETEST) {
                line.counts[sample_verdict(sample)]++;
                line.verdict = graver(line.verdict, sample_verdict(sample));
            }
        if (line.verdict != VERDICT_SKIP)
            *PUSH(lines) = line;
    }
    SORT(lines, line_order);
    return lines;
}

static size_t flows_of(const struct group_line *line)
{
    size_t flows = 0;
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        flows += verdict == VERDICT_SKIP ? 0 : line->counts[verdict];
    return flows;
}

struct cells group_heading_cells(void)
{
    return (struct cells){
        {{"TEST"}, {"PATH"}, {"FLOWS"}, {"SIZE"}, {"MEDIAN"}, {"WORST..BEST"}, {"LIMITS"}}};
}

struct cells group_cells(const struct group_line *line)
{
    const struct group *group = line->group;
    const struct case_result *like = &group->like;
    const struct interval limits = group->limits;
    return (struct cells){
        {cell("%s", or_empty(like->name)),
         path_cell(like->transport, flow_asked(&like->total).tl, flow_rail(&like->total)),
         cell("%zu", flows_of(line)), size_cell(like->size), figure_cell(like, group->median),
         range_cell(like, group->worst, group->best), range_cell(like, limits.low, limits.high)}};
}

struct cell group_outcome(const struct group_line *line)
{
    const size_t count = line->counts[line->verdict];
    const struct case_result *like = &line->group->like;
    const struct cell share =
        count == flows_of(line) ? cell("%s", "") : cell(" (%zu of %zu)", count, flows_of(line));
    if (like->links > 1 && case_dimension(like) != DIM_TIME && !isnan(like->total.value))
        return cell("%s; its first case carried %s in all", share.text,
                    figure_cell(like, like->total.value).text);
    return like->background && like->idle > 0
               ? cell("%s; its first case%s", share.text, case_note(like).text)
               : share;
}

const char *case_title(const struct case_result *c)
{
    const struct cell lap = c->lap ? cell(", lap %lld", (long long)c->lap) : cell("%s", "");
    return intern_format("%s, %s, %s, %s%s", c->name,
                         path_cell(c->transport, c->total.tl, c->total.device).text,
                         size_cell(c->size).text, ranks_cell(c).text, lap.text);
}

struct cell case_note(const struct case_result *c)
{
    const struct flow *total = &c->total;
    struct err note = {};
    double waited = 0;
    EACH(end, total->ends)
        waited = fmax(waited, end->cpu_wait);
    if (case_gain(c) > 0)
        err_append(&note, "; %.0f%% faster", 100 * case_gain(c));
    if (c->background && c->metric == METRIC_IMPACT && c->idle > 0)
        err_append(&note, "; %s idle, %s under load", format_quantity(c->idle, DIM_TIME).text,
                   format_quantity(c->loaded, DIM_TIME).text);
    else if (c->background && c->idle > 0)
        err_append(&note, "; impact %.3gx, from %s idle", c->impact, figure_cell(c, c->idle).text);
    if (!isnan(total->alone))
        err_append(&note, "; %s alone", figure_cell(c, total->alone).text);
    if (total->paths.count > 1)
        err_append(&note, "; worst of %zu paths", total->paths.count);
    if (c->includes_sync.known)
        err_append(&note, "; %s sync", c->includes_sync.value ? "with" : "without");
    if (waited > SHARED_CPU)
        err_append(&note, "; on a shared CPU");
    if (total->local.known && !total->local.value)
        err_append(&note, "; far from its device");
    return *note.text ? cell(" (%s)", note.text + 2) : cell("%s", "");
}

double case_gain(const struct case_result *c)
{
    const double gain = 1 / (1 + c->slowdown) - 1;
    return c->total.verdict != VERDICT_ERROR && c->slowdown_interval.high < 0 && gain > c->tolerance
               ? gain
               : 0;
}
