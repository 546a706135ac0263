/* A summary that fits a pull request's comment. */
#include "perf/base/alloc.h"
#include "perf/report/cells.h"
#include "perf/report/formats.h"

#include <ctype.h>
#include <string.h>

#define ROWS_SHOWN 100
#define ITEMS_SHOWN 20

/* As entities, these are neither Markdown, nor HTML, nor a mention of a user or an issue. */
static void put_text(FILE *out, const char *text)
{
    for (; *text; text++)
        fprintf(out, strchr("\\`*_[]<>|&~#@$!", *text) ? "&#%d;" : "%c",
                iscntrl((unsigned char)*text) ? ' ' : *text);
}

static void put_row(FILE *out, struct cells cells, const char *last)
{
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        fputs("| ", out);
        put_text(out, cells.at[i].text);
        fputc(' ', out);
    }
    fprintf(out, "| %s |\n", last);
}

static void put_heading(FILE *out, struct cells cells, const char *last)
{
    fputc('\n', out);
    put_row(out, cells, last);
    fputs("|---|---|---|--:|--:|---|---|---|\n", out);
}

static void put_rest(FILE *out, size_t shown, size_t count)
{
    if (count > shown)
        fprintf(out, "\nAnd %zu more.\n", count - shown);
}

static void put_records(FILE *out, const json_t *records, size_t count, size_t most,
                        bool comparison)
{
    put_heading(out, heading_cells(comparison), "VERDICT");
    for (size_t i = 0; i < MIN(json_array_size(records), most); i++)
        put_row(out, record_cells(json_array_get(records, i), comparison),
                verdict_names[record_verdict(json_array_get(records, i))]);
    put_rest(out, most, count);
}

static void put_reasons(FILE *out, const json_t *items, char *(*title_of)(const json_t *))
{
    fputc('\n', out);
    for (size_t i = 0; i < MIN(json_array_size(items), ITEMS_SHOWN); i++) {
        char *title = title_of(json_array_get(items, i));
        fputs("- **", out);
        put_text(out, title);
        fputs("**: ", out);
        put_text(out, get_text(json_array_get(items, i), "reason"));
        fputc('\n', out);
        free(title);
    }
}

static void put_remarks(FILE *out, const json_t *result)
{
    for (const struct remark *remark = remarks; remark->key; remark++) {
        const json_t *lines = json_object_get(result, remark->key);
        if (json_array_size(lines) > 0)
            fprintf(out, "\n### %s\n\n", remark->title);
        for (size_t i = 0; i < MIN(json_array_size(lines), ITEMS_SHOWN); i++) {
            fputs("- ", out);
            put_text(out, text_at(lines, i));
            fputc('\n', out);
        }
        put_rest(out, ITEMS_SHOWN, json_array_size(lines));
    }
}

static void put_others(FILE *out, const struct outcome *outcome)
{
    const json_t *groups = json_object_get(outcome->result, "groups");
    const struct digest *digest = outcome->digest;
    const bool grouped = digest->other_count > ROWS_SHOWN && json_array_size(groups) > 0;
    fprintf(out, "\n<details><summary>%s</summary>\n",
            grouped                 ? "All cases, by test"
            : digest->trouble_count ? "The other cases"
                                    : "The cases");
    if (grouped) {
        put_heading(out, group_heading_cells(), "");
        for (size_t i = 0; i < MIN(json_array_size(groups), ROWS_SHOWN); i++)
            put_row(out, group_cells(json_array_get(groups, i)), "");
        put_rest(out, ROWS_SHOWN, json_array_size(groups));
    } else {
        put_records(out, digest->others, digest->other_count, ROWS_SHOWN,
                    is_comparison(outcome->result));
    }
    fputs("\n</details>\n", out);
}

static void markdown_head(FILE *out, const struct outcome *outcome)
{
    const json_t *result = outcome->result, *suspects = json_object_get(result, "suspects");
    const struct digest *digest = outcome->digest;
    char *counts = counts_text(result);
    fprintf(out, "## perftest: %s\n\n%s (", verdict_names[record_verdict(result)], counts);
    put_text(out, get_text(result, "scope"));
    fputs(")\n", out);
    free(counts);
    if (json_array_size(suspects) > 0) {
        fputs("\n### Suspects\n", out);
        put_reasons(out, suspects, suspect_title);
        put_rest(out, ITEMS_SHOWN, json_array_size(suspects));
    }
    if (digest->trouble_count > 0) {
        fputs("\n### Did not pass\n", out);
        put_records(out, digest->troubles, digest->trouble_count, ITEMS_SHOWN,
                    is_comparison(result));
        put_reasons(out, digest->troubles, case_title);
    }
    put_remarks(out, result);
    if (digest->other_count > 0)
        put_others(out, outcome);
}

const struct writer markdown_writer = {markdown_head};
