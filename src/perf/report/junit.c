/* JUnit XML, in the subset that both Ant's schema and Jenkins's accept. */
#include "perf/base/text.h"
#include "perf/model/rails.h"
#include "perf/report/decision.h"
#include "perf/report/formats.h"
#include "perf/report/wording.h"

#include <string.h>

#define SUITE "<testsuite name=\"perftest\""

static void put_attribute(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    put_markup_text(out, value);
    fputc('"', out);
}

/* A page that reads only the cases must not show green for a run that did not pass, so such a run
 * may get a case of its own. */
static void junit_head(const struct page *page)
{
    const struct result *result = page->result;
    const struct counts *counts = &result->summary.counts;
    const bool own = verdict_is_the_runs_own(result),
               failed = result->summary.verdict == VERDICT_FAIL;
    const char *host = result->hosts.count ? result->hosts.at->name : nullptr;
    const long long failures = counts->fail + (own && failed);
    const long long errors = counts->error + counts->inconclusive + (own && !failed);
    const long long skipped = counts->skip + counts->unjudged + counts->known;
    char started[20] = "1970-01-01T00:00:00";
    if (strspn(or_empty(result->started), "0123456789-T:") == sizeof started - 1)
        memcpy(started, result->started, sizeof started - 1);
    fprintf(page->out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n" SUITE
            " package=\"perftest\" id=\"0\" "
            "tests=\"%lld\" failures=\"%lld\" errors=\"%lld\" skipped=\"%lld\" time=\"%.3f\" "
            "timestamp=\"%s\"",
            counts->pass + failures + errors + skipped, failures, errors, skipped, result->seconds,
            started);
    put_attribute(page->out, "hostname", host ? host : "unknown");
    fprintf(page->out,
            ">\n<properties><property name=\"verdict\" value=\"%s\"/><property name=\"scope\"",
            verdict_names[result->summary.verdict]);
    put_attribute(page->out, "value", or_empty(result->summary.scope));
    fputs("/></properties>\n", page->out);
}

static void put_case(FILE *out, const char *name, const char *class, double seconds,
                     enum verdict verdict, const char *message, const char *body)
{
    const char *element = verdict == VERDICT_FAIL ? "failure"
                          : is_trouble(verdict)   ? "error"
                                                  : "skipped";
    fputs("<testcase", out);
    put_attribute(out, "name", name);
    put_attribute(out, "classname", class);
    fprintf(out, " time=\"%.3f\">", seconds);
    if (verdict != VERDICT_PASS) {
        fprintf(out, "<%s", element);
        if (is_trouble(verdict))
            put_attribute(out, "type", verdict_names[verdict]);
        put_attribute(out, "message", message ? message : verdict_names[verdict]);
        fputc('>', out);
        put_markup_text(out, is_trouble(verdict) ? or_empty(body) : "");
        fprintf(out, "</%s>", element);
    }
    fputs("</testcase>\n", out);
}

/* A CI server follows a case from run to run by this, so it stays as it was released. */
static char *name_of(const struct case_result *c)
{
    const struct flow *total = &c->total;
    const char *first = or_empty(flow_host(total, 0)), *last = or_empty(flow_host(total, 1));
    GString *name = g_string_new("");
    g_string_printf(name, "%s, %s, %s, ", c->name,
                    path_cell(c->transport, total->tl, total->device).text,
                    format_size((uint64_t)c->size).text);
    if (case_has_several_connections(c))
        g_string_append_printf(name, "%zu flows, %s..%s", c->flows.count, first, last);
    else if (total->hosts.count < 2)
        g_string_append_printf(name, "%s:%d", first, (int)flow_rank(total, 0));
    else
        g_string_append_printf(name, "%s:%d > %s:%d", first, (int)flow_rank(total, 0), last,
                               (int)flow_rank(total, 1));
    if (c->lap)
        g_string_append_printf(name, ", lap %lld", (long long)c->lap);
    return g_string_free(name, false);
}

static void junit_add(const struct page *page, const struct case_result *c)
{
    const struct suspect *suspect = digest_suspect(page->digest, c);
    g_autofree char *name = name_of(c);
    g_string_truncate(page->text, 0);
    if (suspect)
        g_string_append_printf(page->text, "%s: %s\n", suspect_title(suspect),
                               suspect_reason(suspect));
    g_string_append(page->text, or_empty(c->repeat ? c->repeat : c->repeat_alone));
    put_case(page->out, name, transport_names[c->transport], c->seconds, c->total.verdict,
             c->total.reason, page->text->str);
}

static void junit_tail(const struct page *page)
{
    const struct summary *summary = &page->result->summary;
    const struct decision decision = decision_of(page->result, page->digest);
    const bool failed = summary->verdict == VERDICT_FAIL;
    g_autofree char *message = xformat("%s: %s (%s)", failed ? "fail" : "no verdict",
                                       counts_text(page->result), or_empty(summary->scope));
    GString *text = page->text;
    g_string_printf(text, "%s. %s\n", decision.headline, decision.sentence);
    EACH(suspect, summary->suspects)
        g_string_append_printf(text, "%s: %s. %s\n", suspect_title(suspect),
                               suspect_reason(suspect), or_empty(suspect->action));
    EACH(finding, summary->findings)
        g_string_append_printf(text, "%s\n", sentence(page->result, *finding));
    if (summary->faults.count > 0 && summary->suspects.count == 0)
        g_string_append_printf(text, "%s\n", fault_text(summary->faults.at));
    if (verdict_is_the_runs_own(page->result))
        put_case(page->out, "the run", "perftest", 0, failed ? VERDICT_FAIL : VERDICT_ERROR,
                 message, text->str);
    fputs("<system-out>", page->out);
    put_markup_text(page->out, text->str);
    fputs("</system-out>\n<system-err/>\n</testsuite>\n</testsuites>\n", page->out);
    free(decision.facts.at);
}

const struct writer junit_writer = {SUITE, junit_head, junit_add, junit_tail};
