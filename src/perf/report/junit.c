/* JUnit XML, in the subset that both Ant's schema and Jenkins's accept. */
#include "perf/base/text.h"
#include "perf/report/cells.h"
#include "perf/report/formats.h"

#include <stdlib.h>
#include <string.h>

static void put_attribute(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    put_markup_text(out, value);
    fputc('"', out);
}

/* A page that reads only the cases must not show green for a run that is incomplete, or that
 * measured or judged nothing. */
static bool needs_run_error(const json_t *result)
{
    const json_t *counts = json_object_get(result, "counts");
    const enum verdict verdict = record_verdict(result);
    return !get_flag(result, "complete") ||
           (verdict == VERDICT_ERROR && !get_int(counts, "error")) ||
           (verdict == VERDICT_UNJUDGED && !get_flag(result, "measure_only"));
}

static void junit_head(FILE *out, const struct outcome *outcome)
{
    const json_t *result = outcome->result, *counts = json_object_get(result, "counts");
    const char *host = json_object_iter_key(json_object_iter(json_object_get(result, "hosts")));
    const long long failures = get_int(counts, "fail");
    const long long errors =
        get_int(counts, "error") + get_int(counts, "inconclusive") + needs_run_error(result);
    const long long skipped = get_int(counts, "skip") + get_int(counts, "unjudged");
    char started[20] = "1970-01-01T00:00:00";
    if (strspn(get_text(result, "started"), "0123456789-T:") == sizeof started - 1)
        memcpy(started, get_text(result, "started"), sizeof started - 1);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testsuite "
            "name=\"perftest\" package=\"perftest\" id=\"0\" "
            "tests=\"%lld\" failures=\"%lld\" errors=\"%lld\" skipped=\"%lld\" time=\"%.3f\" "
            "timestamp=\"%s\"",
            get_int(counts, "pass") + failures + errors + skipped, failures, errors, skipped,
            get_real(result, "seconds"), started);
    put_attribute(out, "hostname", host && *host ? host : "unknown");
    fprintf(out, ">\n<properties><property name=\"verdict\" value=\"%s\"/><property name=\"scope\"",
            verdict_names[record_verdict(result)]);
    put_attribute(out, "value", get_text(result, "scope"));
    fputs("/></properties>\n", out);
}

static void junit_add(FILE *out, const json_t *record)
{
    const enum verdict verdict = record_verdict(record);
    const char *element = verdict == VERDICT_FAIL ? "failure"
                          : is_trouble(verdict)   ? "error"
                                                  : "skipped";
    char *title = case_title(record);
    fputs("<testcase", out);
    put_attribute(out, "name", title);
    put_attribute(out, "classname", get_text(record, "transport"));
    fprintf(out, " time=\"%.3f\">", get_real(record, "seconds"));
    free(title);
    if (verdict != VERDICT_PASS) {
        fprintf(out, "<%s", element);
        if (is_trouble(verdict))
            put_attribute(out, "type", verdict_names[verdict]);
        put_attribute(out, "message",
                      *get_text(record, "reason") ? get_text(record, "reason")
                                                  : verdict_names[verdict]);
        fputc('>', out);
        if (is_trouble(verdict))
            put_markup_text(out, get_text(record, "repeat"));
        fprintf(out, "</%s>", element);
    }
    fputs("</testcase>\n", out);
}

static void junit_tail(FILE *out, const struct outcome *outcome)
{
    char *counts = counts_text(outcome->result);
    if (needs_run_error(outcome->result))
        fprintf(
            out,
            "<testcase name=\"the run\" classname=\"perftest\" time=\"0\"><error type=\"error\" "
            "message=\"no verdict: %s\"/></testcase>\n",
            counts);
    fputs("<system-out/>\n<system-err/>\n</testsuite>\n</testsuites>\n", out);
    free(counts);
}

const struct writer junit_writer = {junit_head, junit_add, junit_tail};
