/* The end of the report on stdout. */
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

static void put_groups(const struct table *table, struct group_summary_list groups)
{
    struct table narrow = *table;
    narrow.widths[COLUMN_RANKS] = -7;
    narrow.widths[COLUMN_FIRST] = narrow.widths[COLUMN_SECOND] = -10;
    for (size_t i = 0; groups.count > 0 && i <= MIN(groups.count, GROUPS_MAX); i++) {
        const struct cells cells = i ? group_cells(&groups.at[i - 1]) : group_heading_cells();
        fputc('\n', table->out);
        table_put_cells(&narrow, &cells);
    }
    fputs(groups.count > 0 ? "\n" : "", table->out);
    put_rest(table, GROUPS_MAX, groups.count);
}

/* The distinct offsets, or else sizes, in order. The caller frees them. */
static double *axis_of(struct case_result_list cases, bool offsets, size_t *count)
{
    double *values = xcalloc(cases.count, sizeof *values);
    for (size_t i = 0; i < cases.count; i++)
        values[i] = (double)(offsets ? cases.at[i].offset.value : cases.at[i].size);
    sort_values(values, cases.count);
    *count = 0;
    for (size_t i = 0; i < cases.count; i++)
        if (i == 0 || values[i] != values[*count - 1])
            values[(*count)++] = values[i];
    return values;
}

static struct cell region_cell(struct case_result_list cases, double size, double offset)
{
    EACH(c, cases)
        if ((double)c->size == size && (double)c->offset.value == offset)
            return strstr(or_empty(c->total.reason), "past the end")
                       ? (struct cell){"past end"}
                       : figure_cell(c->total.value, c->metric);
    return (struct cell){""};
}

/* Only where one case falls in each cell. */
static void put_regions(const struct table *table, struct case_result_list cases)
{
    size_t rows, columns;
    double *sizes = axis_of(cases, false, &rows);
    double *offsets = axis_of(cases, true, &columns);
    if (columns > 1 && columns <= BRIEF_MAX && rows * columns == cases.count) {
        fputs("\nRegions, by size and offset:\n          ", table->out);
        for (size_t column = 0; column < columns; column++)
            fprintf(table->out, "%12s", format_size((uint64_t)offsets[column]).text);
        for (size_t row = 0; row < rows; row++) {
            fprintf(table->out, "\n%10s", format_size((uint64_t)sizes[row]).text);
            for (size_t column = 0; column < columns; column++)
                fprintf(table->out, "%12s", region_cell(cases, sizes[row], offsets[column]).text);
        }
        fputc('\n', table->out);
    }
    free(sizes);
    free(offsets);
}

static void put_skips(const struct table *table, const struct digest *digest)
{
    const size_t most = table->brief ? BRIEF_MAX : TROUBLES_MAX;
    for (size_t i = 0; i < MIN(digest->skips.count, most); i++) {
        g_autofree char *rows = names_join(digest->skips.at[i].rows, 4);
        fprintf(table->out, "%s  %s (%s)\n", i ? "" : "\nSkipped:\n", digest->skips.at[i].why,
                rows);
    }
    put_rest(table, most, digest->skips.count);
}

static void put_trouble(const struct table *table, const struct case_result *c)
{
    const char *const notes[][2] = {{c->total.limit_origin, "limit from"},
                                    {c->total.limit_source, "its source"},
                                    {c->repeat, "to repeat"}};
    g_autofree char *title = case_title(c);
    fputc('\n', table->out);
    table_put_verdict(table, c->total.verdict);
    fprintf(table->out, ": %s\n  %s\n", title, or_empty(c->total.reason));
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (notes[i][0])
            fprintf(table->out, "  %s: %s\n", notes[i][1], notes[i][0]);
}

/* Failures come first, then errors. */
static void put_troubles(const struct table *table, const struct digest *digest)
{
    static const enum verdict order[] = {VERDICT_FAIL, VERDICT_ERROR, VERDICT_INCONCLUSIVE};
    const size_t most = table->brief ? BRIEF_MAX / 2 : TROUBLES_MAX;
    size_t shown = 0;
    for (size_t turn = 0; turn < COUNT_OF(order); turn++)
        EACH(c, digest->troubles)
            if (c->total.verdict == order[turn] && shown++ < most)
                put_trouble(table, c);
    fputs(digest->trouble_count > most ? "\n" : "", table->out);
    put_rest(table, most, digest->trouble_count);
}

static void put_remarks(const struct table *table, const struct result *result)
{
    struct remarks remarks = remarks_of(result);
    for (const struct remark *remark = remarks.at; remark < remarks.at + REMARK_COUNT; remark++) {
        if (remark->lines.count > 0)
            fprintf(table->out, "\n%s:\n", remark->title);
        for (size_t i = 0; i < MIN(remark->lines.count, 2 * BRIEF_MAX); i++)
            fprintf(table->out, "  %s\n", remark->lines.at[i]);
        put_rest(table, 2 * BRIEF_MAX, remark->lines.count);
    }
    remarks_free(&remarks);
}

static void put_suspects(const struct table *table, const struct summary *summary)
{
    for (size_t i = 0; i < MIN(summary->suspects.count, 2 * BRIEF_MAX); i++) {
        const struct suspect *suspect = &summary->suspects.at[i];
        g_autofree char *title = suspect_title(suspect), *tests = names_join(suspect->tests, 3);
        fprintf(table->out, "%s  %s: %s%s%s%s\n", i ? "" : "\nSuspects:\n", title,
                or_empty(suspect->reason), *tests ? " (" : "", tests, *tests ? ")" : "");
    }
    put_rest(table, 2 * BRIEF_MAX, summary->suspects.count);
    g_autofree char *drain = names_join(summary->drain, TROUBLES_MAX);
    if (*drain)
        fprintf(table->out, "Drain: %s\n", drain);
}

void table_finish(struct table *table, const struct result *result, const struct digest *digest)
{
    g_autofree char *counts = counts_text(result);
    table_clear_progress(table);
    if (table->brief)
        put_groups(table, result->summary.groups);
    put_regions(table, digest->regions);
    put_skips(table, digest);
    put_troubles(table, digest);
    put_remarks(table, result);
    put_suspects(table, &result->summary);
    fputs("\nVerdict: ", table->out);
    table_put_verdict(table, result->summary.verdict);
    fprintf(table->out, " (%s)\n%s\n", or_empty(result->summary.scope), counts);
    fflush(table->out);
}
