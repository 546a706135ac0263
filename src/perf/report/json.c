/* The result itself, with each case on a line of its own; and the drain list. */
#include "perf/report/formats.h"

static void put_text(const struct page *page)
{
    fwrite_unlocked(page->text->str, 1, page->text->len, page->out);
    g_string_truncate(page->text, 0);
}

static void json_head(const struct page *page)
{
    record_write(page->text, result_record(), page->result, true);
    g_string_truncate(page->text, page->text->len - 1);
    g_string_append(page->text, ",\n \"results\": [");
    put_text(page);
}

static void json_add(const struct page *page, const struct case_result *c)
{
    g_string_append(page->text, page->cases ? ",\n  " : "\n  ");
    record_write(page->text, case_result_record(), c, false);
    put_text(page);
}

static void json_tail(const struct page *page)
{
    fputs("\n ]}\n", page->out);
}

const struct writer json_writer = {"\"tool\": \"" RESULT_TOOL "\"", json_head, json_add, json_tail};

static void drain_head(const struct page *page)
{
    EACH(host, page->result->summary.drain)
        fprintf(page->out, "%s\n", or_empty(*host));
}

const struct writer drain_writer = {NULL, drain_head};
