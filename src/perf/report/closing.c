/* The end of the report on stdout. */
#include "perf/base/alloc.h"
#include "perf/judge/stats.h"
#include "perf/report/table.h"

#include <string.h>

#define TROUBLES_MAX 50
/* Of each list, in a big run. */
#define BRIEF_MAX 10
#define GROUPS_MAX 40

static void put_rest(const struct table *table, size_t shown, size_t count)
{
    if (count > shown)
        fprintf(table->out, "  and %zu more; --json and --csv hold them all\n", count - shown);
}

static void put_groups(const struct table *table, const json_t *groups)
{
    struct table narrow = *table;
    struct cells cells = group_heading_cells();
    narrow.widths[COLUMN_RANKS] = -7;
    narrow.widths[COLUMN_FIRST] = narrow.widths[COLUMN_SECOND] = -10;
    for (size_t i = 0; json_array_size(groups) > 0 && i <= MIN(json_array_size(groups), GROUPS_MAX);
         i++) {
        fputc('\n', table->out);
        table_put_cells(&narrow, &cells);
        cells = group_cells(json_array_get(groups, MIN(i, json_array_size(groups) - 1)));
    }
    fputs(json_array_size(groups) > 0 ? "\n" : "", table->out);
    put_rest(table, GROUPS_MAX, json_array_size(groups));
}

/* The distinct values of a member, in order. The caller frees them. */
static double *axis_of(const json_t *records, const char *key, size_t *count)
{
    json_auto_t *distinct = json_array();
    for (size_t i = 0; i < json_array_size(records); i++)
        append_once(distinct, json_object_get(json_array_get(records, i), key));
    double *values = xcalloc(*count = json_array_size(distinct), sizeof *values);
    for (size_t i = 0; i < *count; i++)
        values[i] = json_number_value(json_array_get(distinct, i));
    sort_values(values, *count);
    return values;
}

static struct cell region_cell(const json_t *records, double size, double offset)
{
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        if (get_real(record, "size") != size || get_real(record, "offset") != offset)
            continue;
        if (strstr(get_text(record, "reason"), "past the end"))
            return (struct cell){"past end"};
        return figure_cell(json_object_get(record, "value"), record);
    }
    return (struct cell){""};
}

/* Only where one case falls in each cell. */
static void put_regions(const struct table *table, const json_t *records)
{
    size_t rows, columns;
    double *sizes = axis_of(records, "size", &rows);
    double *offsets = axis_of(records, "offset", &columns);
    if (columns > 1 && columns <= BRIEF_MAX && rows * columns == json_array_size(records)) {
        fputs("\nRegions, by size and offset:\n          ", table->out);
        for (size_t column = 0; column < columns; column++)
            fprintf(table->out, "%12s", format_size((uint64_t)offsets[column]).text);
        for (size_t row = 0; row < rows; row++) {
            fprintf(table->out, "\n%10s", format_size((uint64_t)sizes[row]).text);
            for (size_t column = 0; column < columns; column++)
                fprintf(table->out, "%12s", region_cell(records, sizes[row], offsets[column]).text);
        }
        fputc('\n', table->out);
    }
    free(sizes);
    free(offsets);
}

static void put_skips(const struct table *table, json_t *skips)
{
    const size_t most = table->brief ? BRIEF_MAX : TROUBLES_MAX;
    size_t shown = 0;
    const char *key;
    json_t *names;
    json_object_foreach(skips, key, names) {
        char *rows = join_texts(names, 4);
        if (shown++ < most)
            fprintf(table->out, "%s  %s (%s)\n", shown == 1 ? "\nSkipped:\n" : "", key, rows);
        free(rows);
    }
    put_rest(table, most, shown);
}

static void put_trouble(const struct table *table, const json_t *record)
{
    static const char *const notes[][2] = {
        {"limit_origin", "limit from"}, {"limit_source", "its source"}, {"repeat", "to repeat"}};
    char *title = case_title(record);
    fputc('\n', table->out);
    table_put_verdict(table, record_verdict(record));
    fprintf(table->out, ": %s\n  %s\n", title, get_text(record, "reason"));
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (*get_text(record, notes[i][0]))
            fprintf(table->out, "  %s: %s\n", notes[i][1], get_text(record, notes[i][0]));
    free(title);
}

/* Failures come first, then errors. */
static void put_troubles(const struct table *table, const struct digest *digest)
{
    static const enum verdict order[] = {VERDICT_FAIL, VERDICT_ERROR, VERDICT_INCONCLUSIVE};
    const size_t most = table->brief ? BRIEF_MAX / 2 : TROUBLES_MAX;
    size_t shown = 0, i;
    json_t *record;
    for (size_t turn = 0; turn < COUNT_OF(order); turn++)
        json_array_foreach(digest->troubles, i, record)
            if (record_verdict(record) == order[turn] && shown++ < most)
                put_trouble(table, record);
    fputs(digest->trouble_count > most ? "\n" : "", table->out);
    put_rest(table, most, digest->trouble_count);
}

static void put_remarks(const struct table *table, const json_t *result)
{
    for (const struct remark *remark = remarks; remark->key; remark++) {
        const json_t *lines = json_object_get(result, remark->key);
        for (size_t i = 0; i < MIN(json_array_size(lines), 2 * BRIEF_MAX); i++) {
            if (i == 0)
                fprintf(table->out, "\n%s:\n", remark->title);
            fprintf(table->out, "  %s\n", text_at(lines, i));
        }
        put_rest(table, 2 * BRIEF_MAX, json_array_size(lines));
    }
}

static void put_suspects(const struct table *table, const json_t *result)
{
    const json_t *suspects = json_object_get(result, "suspects");
    for (size_t i = 0; i < MIN(json_array_size(suspects), 2 * BRIEF_MAX); i++) {
        const json_t *suspect = json_array_get(suspects, i);
        char *title = suspect_title(suspect);
        char *tests = join_texts(json_object_get(suspect, "tests"), 3);
        fprintf(table->out, "%s  %s: %s%s%s%s\n", i ? "" : "\nSuspects:\n", title,
                get_text(suspect, "reason"), *tests ? " (" : "", tests, *tests ? ")" : "");
        free(title);
        free(tests);
    }
    put_rest(table, 2 * BRIEF_MAX, json_array_size(suspects));
    char *drain = join_texts(json_object_get(result, "drain"), TROUBLES_MAX);
    if (*drain)
        fprintf(table->out, "Drain: %s\n", drain);
    free(drain);
}

void table_finish(struct table *table, const json_t *result, const struct digest *digest)
{
    char *counts = counts_text(result);
    table_clear_progress(table);
    if (table->brief)
        put_groups(table, json_object_get(result, "groups"));
    put_regions(table, digest->regions);
    put_skips(table, digest->skips);
    put_troubles(table, digest);
    put_remarks(table, result);
    put_suspects(table, result);
    fputs("\nVerdict: ", table->out);
    table_put_verdict(table, record_verdict(result));
    fprintf(table->out, " (%s)\n%s\n", get_text(result, "scope"), counts);
    fflush(table->out);
    free(counts);
}
