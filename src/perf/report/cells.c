#include "perf/report/cells.h"

#include "perf/base/alloc.h"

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

bool is_comparison(const json_t *header)
{
    return json_object_get(header, "tolerance") != NULL;
}

struct cell path_cell(const json_t *record)
{
    const char *tl = get_text(record, "tl");
    const char *device = get_text(record, "device");
    return cell("%s%s%s%s%s", get_text(record, "transport"), *tl || *device ? " " : "", tl,
                *tl && *device ? "/" : "", device);
}

static struct cell ranks_cell(const json_t *record)
{
    const json_t *hosts = json_object_get(record, "hosts");
    const json_t *ranks = json_object_get(record, "ranks");
    const size_t last = json_array_size(hosts) - 1;
    const int first_rank = (int)json_integer_value(json_array_get(ranks, 0));
    const int last_rank = (int)json_integer_value(json_array_get(ranks, last));
    if (json_array_size(json_object_get(record, "flows")) > 1)
        return cell("%zu flows, %s..%s", json_array_size(json_object_get(record, "flows")),
                    text_at(hosts, 0), text_at(hosts, last));
    if (json_array_size(hosts) < 2)
        return cell("%s:%d", text_at(hosts, 0), first_rank);
    return cell("%s:%d > %s:%d", text_at(hosts, 0), first_rank, text_at(hosts, last), last_rank);
}

static struct cell size_cell(const json_t *record)
{
    return cell("%s", format_size((uint64_t)get_int(record, "size")).text);
}

struct cell figure_cell(const json_t *value, const json_t *record)
{
    return cell("%s", json_is_number(value)
                          ? format_quantity(json_number_value(value), record_dimension(record)).text
                          : "");
}

static struct cell member_cell(const json_t *record, const char *key)
{
    return figure_cell(json_object_get(record, key), record);
}

static struct cell range_cell(struct cell from, struct cell to)
{
    if (!*from.text || !*to.text)
        return cell("%s%s%s", *to.text ? "max " : *from.text ? "min " : "", from.text, to.text);
    char *unit = from.text + strcspn(from.text, " ");
    if (strcmp(unit, to.text + strcspn(to.text, " ")) == 0)
        *unit = '\0';
    return cell("%s..%s", from.text, to.text);
}

static struct cell slowdown_cell(const json_t *record)
{
    const json_t *interval = json_object_get(record, "slowdown_interval");
    if (!json_is_array(interval))
        return json_is_number(json_object_get(record, "slowdown"))
                   ? cell("%+.1f%%", 100 * get_real(record, "slowdown"))
                   : cell("%s", "");
    return cell("%+.1f%% (%+.1f..%+.1f)", 100 * get_real(record, "slowdown"),
                100 * json_number_value(json_array_get(interval, 0)),
                100 * json_number_value(json_array_get(interval, 1)));
}

struct cells heading_cells(bool comparison)
{
    if (comparison)
        return (struct cells){
            {{"TEST"}, {"PATH"}, {"RANKS"}, {"SIZE"}, {"A"}, {"B"}, {"SLOWDOWN"}}};
    return (struct cells){
        {{"TEST"}, {"PATH"}, {"RANKS"}, {"SIZE"}, {"VALUE"}, {"95% INTERVAL"}, {"LIMITS"}}};
}

struct cells record_cells(const json_t *record, bool comparison)
{
    const json_t *interval = json_object_get(record, "interval");
    struct cells cells = {{cell("%s", get_text(record, "name")), path_cell(record),
                           ranks_cell(record), size_cell(record), member_cell(record, "value")}};
    if (comparison) {
        cells.at[COLUMN_FIRST] = cells.at[COLUMN_VALUE];
        cells.at[COLUMN_VALUE] =
            figure_cell(json_object_get(json_object_get(record, "a"), "value"), record);
        cells.at[COLUMN_SECOND] = slowdown_cell(record);
    } else {
        cells.at[COLUMN_FIRST] = range_cell(figure_cell(json_array_get(interval, 0), record),
                                            figure_cell(json_array_get(interval, 1), record));
        cells.at[COLUMN_SECOND] =
            range_cell(member_cell(record, "min"), member_cell(record, "max"));
    }
    return cells;
}

struct cells group_heading_cells(void)
{
    return (struct cells){
        {{"TEST"}, {"PATH"}, {"CASES"}, {"SIZE"}, {"MEDIAN"}, {"WORST"}, {"BEST"}}};
}

struct cells group_cells(const json_t *group)
{
    return (struct cells){{cell("%s", get_text(group, "name")), path_cell(group),
                           cell("%lld", (long long)get_int(group, "cases")), size_cell(group),
                           member_cell(group, "median"), member_cell(group, "worst"),
                           member_cell(group, "best")}};
}

char *case_title(const json_t *record)
{
    const struct cell lap = get_int(record, "lap")
                                ? cell(", lap %lld", (long long)get_int(record, "lap"))
                                : cell("%s", "");
    return xformat("%s, %s, %s, %s%s", get_text(record, "name"), path_cell(record).text,
                   size_cell(record).text, ranks_cell(record).text, lap.text);
}

char *suspect_title(const json_t *suspect)
{
    char *hosts = join_texts(json_object_get(suspect, "hosts"), 2);
    const char *name = get_text(suspect, json_object_get(suspect, "switch") ? "switch" : "host");
    const char *device = get_text(suspect, "device"), *direction = get_text(suspect, "direction");
    char *title = xformat("%s %s%s%s%s%s", get_text(suspect, "kind"), *name ? name : hosts,
                          *device ? " " : "", device, *direction ? ", " : "", direction);
    free(hosts);
    return title;
}

char *counts_text(const json_t *result)
{
    const json_t *counts = json_object_get(result, "counts");
    struct err text = {0};
    long long total = 0;
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        const long long count = get_int(counts, verdict_names[verdict]);
        if (count > 0)
            err_append(&text, "%s%lld %s", total ? ", " : "", count, verdict_names[verdict]);
        total += count;
    }
    if (!get_flag(result, "complete"))
        err_append(&text, "%sincomplete: %lld of %lld cases finished", total ? "; " : "", total,
                   MAX((long long)get_int(result, "case_count"), total));
    else if (get_int(counts, "skip") == total)
        err_append(&text, "%snothing was measured", total ? "; " : "");
    return xformat("%s", text.text);
}

const struct remark remarks[] = {{"changes", "From A to B"},
                                 {"differences", "Hosts differ"},
                                 {"counters", "Port errors during the run"},
                                 {"notes", "Notes"},
                                 {0}};
