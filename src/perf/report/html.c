/* One page that needs no network. The verdict and the suspects are plain HTML; page.js draws the
 * rest from the data that follows them. */
#include "perf/base/alloc.h"
#include "perf/base/text.h"
#include "perf/judge/differences.h"
#include "perf/report/cells.h"
#include "perf/report/formats.h"
#include "perf/spec/document.h"

#include <math.h>
#include <string.h>

/* Over all heat maps. At four bytes for three cells, this keeps the page under 20 MB. */
#define CELLS_MAX 8500000
#define GROUPS_MAX 3000
/* A cell is 0 for no case, else 1 for the best figure up to LEVELS for the worst, or ERROR. */
#define LEVELS 126
#define CELL_ERROR 127
#define CELL_BAD 128

static void put_asset(FILE *out, const char *name)
{
    const struct shipped *asset = shipped_find(shipped_assets, name);
    fwrite(asset->bytes, 1, asset->size, out);
}

/* Takes over `value`. Without a '<', no text can end the script. */
static void put_data(FILE *out, json_t *value)
{
    char *text =
        allocated(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(6)));
    for (const char *at = text; *at; at += *at == '<') {
        const size_t plain = strcspn(at, "<");
        fwrite(at, 1, plain, out);
        at += plain;
        fputs(*at ? "\\u003c" : "", out);
    }
    free(text);
    json_decref(value);
}

static json_t *encode_cells(const unsigned char *cells, size_t count)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const size_t length = howmany(count, 3) * 4;
    char *text = xcalloc(length, 1);
    for (size_t i = 0; i < length; i++) {
        const unsigned char *three = cells + i / 4 * 3;
        text[i] = digits[(three[0] << 16 | three[1] << 8 | three[2]) >> (18 - i % 4 * 6) & 63];
    }
    json_t *encoded = json_stringn_nocheck(text, length);
    free(text);
    return encoded;
}

/* Senders down and receivers across; one row for cases within a host. The worst case of a cell
 * wins. */
static json_t *heat_map(const struct group *group, size_t hosts, size_t count)
{
    unsigned char *cells = xcalloc(count + 2, 1);
    const double range = log(group->worst / group->best);
    for (const struct sample *sample = group->samples; sample < group->samples + group->count;
         sample++) {
        const double share = fabs(range) > 0 ? log(sample->value / group->best) / range : 0;
        const unsigned level = sample->value > 0
                                   ? 1 + (unsigned)lround(fmin(fmax(share, 0), 1) * (LEVELS - 1))
                                   : CELL_ERROR;
        const bool bad = sample->verdict == VERDICT_FAIL || sample->verdict == VERDICT_ERROR;
        unsigned char *cell =
            &cells[(group->within_host ? 0 : sample->hosts[0] * hosts) + sample->hosts[1]];
        if (!sample->retest)
            *cell = (unsigned char)MAX(*cell, level + (bad ? CELL_BAD : 0));
    }
    json_t *encoded = encode_cells(cells, count);
    free(cells);
    return encoded;
}

static json_t *pick(const json_t *record, const char *const *keys)
{
    json_t *picked = json_object();
    for (; *keys; keys++)
        json_object_set(picked, *keys, json_object_get(record, *keys));
    return picked;
}

static bool has_bad_case(const struct group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (is_trouble(group->samples[i].verdict))
            return true;
    return false;
}

/* Where not every map fits, those with a bad case come first. */
static json_t *describe_groups(const struct census *census)
{
    static const char *const keys[] = {"name", "size",     "metric", "min",
                                       "max",  "interval", "row",    NULL};
    const size_t hosts = json_array_size(census->host_names);
    json_t *groups = json_array();
    size_t room = CELLS_MAX;
    for (int bad = 1; bad >= 0; bad--)
        for (const struct group *group = census->groups;
             group < census->groups + census->group_count; group++) {
            if (has_bad_case(group) != bad || json_array_size(groups) == GROUPS_MAX)
                continue;
            const size_t cells = group->within_host ? hosts : hosts * hosts;
            json_t *described = pick(group->facts, keys);
            json_object_update_new(
                described,
                json_pack("{ss so so so sb sb sO*}", "path", path_cell(group->facts).text, "median",
                          new_real(group->median), "best", new_real(group->best), "worst",
                          new_real(group->worst), "within", group->within_host, "bad", bad, "a",
                          json_object_get(json_object_get(group->facts, "a"), "value")));
            if (hosts > 1 && group->count > 1 && cells <= room) {
                json_object_set_new(described, "heat", heat_map(group, hosts, cells));
                room -= cells;
            }
            json_array_append_new(groups, described);
        }
    return groups;
}

static json_t *describe_case(const json_t *record, bool comparison)
{
    static const char *const keys[] = {"size",
                                       "metric",
                                       "value",
                                       "verdict",
                                       "reason",
                                       "repeat",
                                       "limit_origin",
                                       "limit_source",
                                       "distribution",
                                       "slowdown",
                                       "slowdown_interval",
                                       NULL};
    const struct cells cells = record_cells(record, comparison);
    const json_t *rounds = json_object_get(record, "rounds");
    json_t *described = pick(record, keys);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        json_array_append_new(get_or_make(described, "cells", json_array),
                              new_text(cells.at[i].text));
    for (size_t i = 0; record_dimension(record) == DIM_TIME && i < MIN(json_array_size(rounds), 24);
         i++)
        json_array_append(get_or_make(described, "rounds", json_array), json_array_get(rounds, i));
    return described;
}

static json_t *describe_run(const struct outcome *outcome)
{
    static const char *const keys[] = {"tolerance", "started", "release", "command", NULL};
    const struct digest *digest = outcome->digest;
    const bool comparison = is_comparison(outcome->result);
    const struct cells heading = heading_cells(comparison);
    json_t *run = pick(outcome->result, keys), *cases = json_array(), *record;
    const char *host;
    size_t i;
    json_object_foreach(json_object_get(outcome->result, "hosts"), host, record)
        json_object_set_new(get_or_make(run, "hosts", json_object), host, host_traits(record));
    for (i = 0; i < COLUMN_COUNT; i++)
        json_array_append_new(get_or_make(run, "heading", json_array),
                              json_string(heading.at[i].text));
    json_array_foreach(digest->troubles, i, record)
        json_array_append_new(cases, describe_case(record, comparison));
    json_array_foreach(digest->others, i, record)
        json_array_append_new(cases, describe_case(record, comparison));
    json_object_update_new(run, json_pack("{so sI so sO sO}", "cases", cases, "count",
                                          (json_int_t)(digest->trouble_count + digest->other_count),
                                          "groups", describe_groups(outcome->census), "names",
                                          outcome->census->host_names, "skips", digest->skips));
    return run;
}

static void put_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    put_markup_text(out, text);
    fprintf(out, "</%s>", tag);
}

static void put_suspects(FILE *out, const json_t *result)
{
    size_t i;
    json_t *suspect;
    json_array_foreach(json_object_get(result, "suspects"), i, suspect) {
        char *title = suspect_title(suspect);
        char *tests = join_texts(json_object_get(suspect, "tests"), 4);
        fputs(i ? "<tr>"
                : "<section "
                  "id=suspects><h2>Suspects</h2><table><tr><th>Part<th>Evidence<th>Tests<tr>",
              out);
        put_element(out, "th", title);
        put_element(out, "td", get_text(suspect, "reason"));
        put_element(out, "td", tests);
        free(title);
        free(tests);
    }
    fputs(i ? "</table></section>\n" : "", out);
}

static void put_remarks(FILE *out, const json_t *result)
{
    for (const struct remark *remark = remarks; remark->key; remark++) {
        const json_t *lines = json_object_get(result, remark->key);
        if (json_array_size(lines) == 0)
            continue;
        fprintf(out, "<section><h2>%s</h2><ul>", remark->title);
        for (size_t i = 0; i < MIN(json_array_size(lines), DIGEST_MAX); i++)
            put_element(out, "li", text_at(lines, i));
        fputs("</ul></section>\n", out);
    }
}

static void html_head(FILE *out, const struct outcome *outcome)
{
    const json_t *result = outcome->result;
    const char *verdict = verdict_names[record_verdict(result)];
    char *counts = counts_text(result);
    fprintf(out,
            "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport "
            "content=\"width=device-width\">\n"
            "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
            "'unsafe-inline'; script-src 'unsafe-inline'\">\n"
            "<title>perftest: %s</title>\n<style>\n",
            verdict);
    put_asset(out, "page.css");
    fprintf(out, "</style>\n<header><h1>perftest <span class=\"verdict %s\">%s</span></h1>",
            verdict, verdict);
    put_element(out, "p", get_text(result, "scope"));
    put_element(out, "p", counts);
    fputs("</header>\n", out);
    put_suspects(out, result);
    put_remarks(out, result);
    fputs("<main></main><noscript>The charts and the table of cases need "
          "JavaScript.</noscript>\n<script id=run type=application/json>",
          out);
    put_data(out, describe_run(outcome));
    fputs("</script>\n<script>\n", out);
    put_asset(out, "charts.js");
    put_asset(out, "page.js");
    fputs("</script></html>\n", out);
    free(counts);
}

const struct writer html_writer = {html_head};
