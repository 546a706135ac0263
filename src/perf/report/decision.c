#include "perf/report/decision.h"

#include "perf/judge/judge.h"
#include "perf/report/wording.h"

#define NAMED_MAX 8

const char *counts_text(const struct result *result)
{
    struct counts counts = result->summary.counts;
    struct err text = {};
    long long total = 0;
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        const long long count = *count_of(&counts, verdict);
        if (count > 0)
            err_append(&text, "%s%lld %s", total ? ", " : "", count, verdict_names[verdict]);
        total += count;
    }
    if (!result->complete && result->merged.count > 0)
        err_append(&text, "%sincomplete: the run of %s broke off", total ? "; " : "",
                   or_empty(result->merged.at[result->merged.count - 1].file));
    else if (!result->complete && result->rules.soak && total >= result->case_count)
        err_append(&text, "%sincomplete: the soak broke off", total ? "; " : "");
    else if (!result->complete)
        err_append(&text, "%sincomplete: %lld of %lld cases finished", total ? "; " : "", total,
                   MAX((long long)result->case_count, total));
    else if (counts.skip == total)
        err_append(&text, "%snothing was measured", total ? "; " : "");
    return intern(text.text);
}

bool verdict_is_the_runs_own(const struct result *result)
{
    const enum verdict verdict = result->summary.verdict;
    struct counts counts = result->summary.counts;
    if (verdict == VERDICT_UNJUDGED)
        return !result->rules.measure_only;
    return !result->complete || (verdict != VERDICT_PASS && *count_of(&counts, verdict) == 0);
}

const char *date_text(const char *stamp)
{
    return strlen(or_empty(stamp)) == 20 && stamp[10] == 'T' && stamp[19] == 'Z'
               ? intern_format("%.10s %.5s UTC", stamp, stamp + 11)
               : stamp;
}

static const char *rate_text(double rate, enum notation notation)
{
    return intern(
        format_noted((struct quantity){DIM_BANDWIDTH, rate, notation ? notation : NOTATION_BITS})
            .text);
}

static const char *fabric_text(const struct fabric *fabric)
{
    struct err text;
    err_set(&text, "%s:", or_empty(fabric->name));
    if (fabric->untested)
        return intern_format("%s not to be tested", text.text);
    if (fabric->count)
        err_append(&text, " %s on each host,", counted((size_t)fabric->count, "port"));
    if (fabric->rate > 0)
        err_append(&text, " %s per port,", rate_text(fabric->rate, fabric->notation));
    if (fabric->mtu)
        err_append(&text, " MTU %d,", (int)fabric->mtu);
    if (fabric->firmware)
        err_append(&text, " firmware %s,", fabric->firmware);
    return intern_bytes(text.text, strlen(text.text) - 1);
}

static const char *contract_of(const struct result *result)
{
    const struct rules *rules = &result->rules;
    g_autoptr(GString) text = g_string_new("");
    bool in_spec = false;
    if (rules->measure_only)
        return intern("none: the figures were only measured");
    if (is_comparison(result))
        g_string_append_printf(text, "; B may take %g%% longer than A", 100 * rules->tolerance);
    if (rules->site.hosts.count > 0)
        g_string_append_printf(text, "; %s", counted(rules->site.hosts.count, "host"));
    EACH(fabric, rules->site.fabrics)
        g_string_append_printf(text, "; %s", fabric_text(fabric));
    if (rules->site.file)
        g_string_append_printf(text, " (%s)", rules->site.file);
    if (rules->link_rate > 0)
        g_string_append_printf(text, "; %s per port",
                               rate_text(rules->link_rate, rules->link_notation));
    EACH(envelope, rules->envelopes.files)
        if (!envelope->is_base)
            g_string_append_printf(text, "; the limits in %s", or_empty(envelope->name));
    EACH(row, result->spec)
        in_spec |= json_object_get(row->settings, "min") || json_object_get(row->settings, "max");
    g_string_append(text, in_spec ? "; the tests' own limits" : "");
    return intern(
        text->len
            ? text->str + 2
            : "none was given; the built-in limits catch only what is broken or far too slow");
}

static struct setting_list facts_of(const struct result *result)
{
    const double seconds = result->seconds;
    const char *took = seconds < 1      ? ""
                       : seconds < 120  ? intern_format(", for %.0f s", seconds)
                       : seconds < 7200 ? intern_format(", for %.0f min", seconds / 60)
                                        : intern_format(", for %.1f h", seconds / 3600);
    struct setting_list facts = {};
    if (result->merged.count > 1)
        *PUSH(facts) = (struct setting){
            "Date",
            intern_format("%s to %s, in %s", or_empty(date_text(result->merged.at->started)),
                          or_empty(date_text(result->merged.at[result->merged.count - 1].started)),
                          counted(result->merged.count, "run"))};
    else if (result->started)
        *PUSH(facts) =
            (struct setting){"Date", intern_format("%s%s", date_text(result->started), took)};
    if (result->spec.count > 0)
        *PUSH(facts) = (struct setting){"Contract", contract_of(result)};
    EACH(label, result->labels)
        *PUSH(facts) = *label;
    return facts;
}

/* Hosts to take out of service, and then the parts that are no host. */
static void say_suspects(GString *text, const struct result *result)
{
    const struct summary *summary = &result->summary;
    struct names parts = {};
    bool traced = false;
    EACH(suspect, summary->suspects)
        traced |= suspect->kind == SUSPECT_CABLE;
    /* Slow paths are how a traced cable shows, and no second fault. */
    EACH(suspect, summary->suspects)
        if (!suspect->host && !(traced && suspect->kind == SUSPECT_PATH))
            *PUSH(parts) = suspect->kind == SUSPECT_NODE || suspect->kind == SUSPECT_DIRECTION
                               ? intern_format("%s, or on the way to it", suspect_title(suspect))
                               : suspect_title(suspect);
    g_autofree char *hosts = names_join(summary->drain, NAMED_MAX);
    const struct suspect *only = summary->suspects.count == 1 ? summary->suspects.at : nullptr;
    if (only && only->host)
        g_string_append_printf(text, " Take %s out of service: %s%s.", hosts,
                               only->device && !strstr(or_empty(only->reason), only->device)
                                   ? intern_format("on port%s %s, ",
                                                   strchr(only->device, ',') ? "s" : "",
                                                   only->device)
                                   : "",
                               suspect_lead(only));
    else if (*hosts)
        g_string_append_printf(text, " Take %s out of service: %s.",
                               counted(summary->drain.count, "faulty host"), hosts);
    if (parts.count > 0)
        g_string_append_printf(
            text, " %s %c%s%s.",
            *hosts ? "There is also a fault in"
                   : "No host needs to be taken out of service. The fault is in",
            g_ascii_tolower(*parts.at[0]), parts.at[0] + 1,
            parts.count > 1 ? intern_format(", and in %zu more below", parts.count - 1) : "");
    if (!*hosts && parts.count > 0)
        g_string_append_printf(text, " %s", sentence(result, suspect_lead(summary->suspects.at)));
    free(parts.at);
}

/* What no suspect explains. */
static void say_cases(GString *text, const struct result *result, const struct digest *digest)
{
    size_t counts[VERDICT_COUNT] = {};
    const char *other = result->summary.suspects.count > 0 ? "other " : "";
    const struct cause_group *first = nullptr;
    EACH(cause, digest->causes)
        if (!cause->suspect) {
            counts[cause->verdict] += cause->count;
            first = first ? first : cause;
        }
    if (counts[VERDICT_FAIL] > 0 && is_comparison(result) && first &&
        first->worst.slowdown > first->worst.tolerance)
        g_string_append_printf(
            text, " B is slower than A: it failed %s, and takes %.0f%% longer in \"%s\".",
            counted(counts[VERDICT_FAIL], "case"), 100 * first->worst.slowdown, first->worst.name);
    else if (counts[VERDICT_FAIL] > 0)
        g_string_append_printf(text, " %s failed%s.",
                               counted(counts[VERDICT_FAIL], intern_format("%scase", other)),
                               result->hosts.count > 1 && !*other && !is_comparison(result)
                                   ? ", with no single part to blame"
                                   : "");
    if (counts[VERDICT_ERROR] > 0)
        g_string_append_printf(text, " %s could not be measured.",
                               counted(counts[VERDICT_ERROR], intern_format("%scase", other)));
    if (counts[VERDICT_INCONCLUSIVE] > 0 && result->summary.verdict == VERDICT_INCONCLUSIVE)
        g_string_append_printf(
            text,
            " The figures of %s vary too much, or lie too near the limit, to say whether it is "
            "met. Test again on idle hosts, or for longer, as with --set budget=30s.",
            counted(counts[VERDICT_INCONCLUSIVE], "case"));
}

static void say_pass(GString *text, const struct result *result)
{
    const struct summary *summary = &result->summary;
    const size_t known = (size_t)summary->counts.known;
    size_t repaired = 0;
    const char *but = known ? intern_format(", but for %s", counted(known, "known failure")) : "";
    if (is_comparison(result))
        g_string_append_printf(text, " B is nowhere slower than A by more than the tolerance%s.",
                               but);
    else
        g_string_append_printf(
            text, " Every %sfigure met its limit%s%s.", summary->counts.unjudged ? "judged " : "",
            but, result->hosts.count > 1 && !known ? ", and no faulty part was found" : "");
    EACH(source, result->merged)
        repaired += source->suspects.count;
    if (repaired > 0)
        g_string_append(text,
                        " What had failed in an earlier run passed when it was tested again.");
    if (result->retest.of)
        g_string_append_printf(
            text, " This is no verdict on the whole cluster: for that, merge this result with %s.",
            result->retest.of);
    else if (result->hosts.count == 1)
        g_string_append(text, " This was one host: it says nothing about a network.");
    else if (summary->coverage.waived.count > 0)
        g_string_append(text, " That holds only for what was tested: see what was waived.");
}

static void say_gains(GString *text, const struct digest *digest)
{
    const struct case_result *best = digest->gains.at;
    if (best)
        g_string_append_printf(text, " B is faster in %s, by %s%.0f%% in \"%s\".",
                               counted(digest->gains.count, "case"),
                               digest->gains.count > 1 ? "up to " : "", 100 * case_gain(best),
                               best->name);
}

static const char *headline_of(const struct result *result)
{
    const struct summary *summary = &result->summary;
    if (summary->verdict == VERDICT_PASS)
        return result->retest.of ? "The retested parts pass" : "Accepted";
    if (summary->verdict == VERDICT_FAIL || summary->suspects.count > 0)
        return "Not accepted";
    if (summary->verdict == VERDICT_ERROR)
        return result->complete ? "Not accepted: the test could not be done in full"
                                : "Not accepted: the test has not finished";
    return result->rules.measure_only ? "Measured, not judged" : "Not accepted yet";
}

struct decision decision_of(const struct result *result, const struct digest *digest)
{
    const struct summary *summary = &result->summary;
    const struct gap *gap = summary->coverage.unmet.at;
    g_autoptr(GString) text = g_string_new("");
    if (summary->verdict == VERDICT_PASS)
        say_pass(text, result);
    say_suspects(text, result);
    say_cases(text, result, digest);
    if (!result->complete && result->spec.count > 0)
        g_string_append(text,
                        " The run is incomplete, so there may be faults that it has not found.");
    if (!text->len && result->rules.measure_only && summary->verdict == VERDICT_UNJUDGED)
        g_string_append(text, " No verdict was asked for.");
    if (summary->findings.count > 0 &&
        (!text->len || (summary->verdict == VERDICT_FAIL && summary->suspects.count == 0)))
        g_string_append_printf(text, " %s", sentence(result, summary->findings.at[0]));
    if (!text->len && gap)
        g_string_append_printf(text, " Nothing failed, but there is no proof for %s: %s.",
                               or_empty(gap->what), or_empty(gap->reason));
    if (!text->len && summary->verdict == VERDICT_UNJUDGED)
        g_string_append(text, " Nothing failed, but no limit applies to what was measured. Give "
                              "one with --link-rate, --site or --envelope.");
    if (!text->len)
        g_string_append_printf(
            text, " %s",
            sentence(result, result->case_count > 0 && summary->counts.skip == result->case_count
                                 ? "nothing was measured"
                                 : summary->scope));
    say_gains(text, digest);
    return (struct decision){headline_of(result), plain_times(text->str + 1), facts_of(result)};
}
