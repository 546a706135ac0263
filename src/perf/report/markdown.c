/* A summary that fits a pull request's comment. */
#include "perf/judge/judge.h"
#include "perf/report/cells.h"
#include "perf/report/formats.h"

#include <ctype.h>
#include <string.h>

#define TITLE "## perftest: "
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

static void put_cases(FILE *out, struct case_result_list cases, size_t count, size_t most,
                      bool comparison)
{
    put_heading(out, heading_cells(comparison), "VERDICT");
    for (size_t i = 0; i < MIN(cases.count, most); i++)
        put_row(out, case_cells(&cases.at[i], comparison),
                verdict_names[cases.at[i].total.verdict]);
    put_rest(out, most, count);
}

/* Takes over `title`. */
static void put_reason(FILE *out, char *title, const char *reason)
{
    fputs("- **", out);
    put_text(out, title);
    fputs("**: ", out);
    put_text(out, or_empty(reason));
    fputc('\n', out);
    free(title);
}

static void put_remarks(FILE *out, const struct result *result)
{
    struct remarks remarks = remarks_of(result);
    for (const struct remark *remark = remarks.at; remark < remarks.at + REMARK_COUNT; remark++) {
        if (remark->lines.count > 0)
            fprintf(out, "\n### %s\n\n", remark->title);
        for (size_t i = 0; i < MIN(remark->lines.count, ITEMS_SHOWN); i++) {
            fputs("- ", out);
            put_text(out, remark->lines.at[i]);
            fputc('\n', out);
        }
        put_rest(out, ITEMS_SHOWN, remark->lines.count);
    }
    remarks_free(&remarks);
}

static void put_others(const struct page *page)
{
    const struct group_summary_list groups = page->result->summary.groups;
    const struct digest *digest = page->digest;
    const bool grouped = digest->other_count > ROWS_SHOWN && groups.count > 0;
    fprintf(page->out, "\n<details><summary>%s</summary>\n",
            grouped                 ? "All cases, by test"
            : digest->trouble_count ? "The other cases"
                                    : "The cases");
    if (grouped) {
        put_heading(page->out, group_heading_cells(), "");
        for (size_t i = 0; i < MIN(groups.count, ROWS_SHOWN); i++)
            put_row(page->out, group_cells(&groups.at[i]), "");
        put_rest(page->out, ROWS_SHOWN, groups.count);
    } else {
        put_cases(page->out, digest->others, digest->other_count, ROWS_SHOWN,
                  is_comparison(page->result));
    }
    fputs("\n</details>\n", page->out);
}

static void markdown_tail(const struct page *page)
{
    const struct summary *summary = &page->result->summary;
    const struct digest *digest = page->digest;
    FILE *out = page->out;
    g_autofree char *counts = counts_text(page->result);
    fprintf(out, TITLE "%s\n\n%s (", verdict_names[summary->verdict], counts);
    put_text(out, or_empty(summary->scope));
    fputs(summary->suspects.count ? ")\n\n### Suspects\n\n" : ")\n", out);
    for (size_t i = 0; i < MIN(summary->suspects.count, ITEMS_SHOWN); i++)
        put_reason(out, suspect_title(&summary->suspects.at[i]), summary->suspects.at[i].reason);
    put_rest(out, ITEMS_SHOWN, summary->suspects.count);
    if (digest->trouble_count > 0) {
        fputs("\n### Did not pass\n", out);
        put_cases(out, digest->troubles, digest->trouble_count, ITEMS_SHOWN,
                  is_comparison(page->result));
        fputc('\n', out);
    }
    for (size_t i = 0; i < MIN(digest->troubles.count, ITEMS_SHOWN); i++)
        put_reason(out, case_title(&digest->troubles.at[i]), digest->troubles.at[i].total.reason);
    put_remarks(out, page->result);
    if (digest->other_count > 0)
        put_others(page);
}

const struct writer markdown_writer = {TITLE, .tail = markdown_tail};
