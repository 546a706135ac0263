#include "perf/report/reports.h"

#include "perf/base/alloc.h"
#include "perf/judge/suspects.h"
#include "perf/report/summary.h"
#include "perf/report/terminal.h"

#include <string.h>

static void json_head(FILE *out, const struct outcome *outcome)
{
    static const char *const leading[] = {"version", "tool",   "verdict", "complete",
                                          "scope",   "counts", "suspects"};
    json_auto_t *members = json_object();
    const char *key;
    json_t *value;
    for (size_t i = 0; i < COUNT_OF(leading); i++)
        json_object_set(members, leading[i], json_object_get(outcome->result, leading[i]));
    json_object_update(members, (json_t *)outcome->result);
    fputc('{', out);
    json_object_foreach(members, key, value) {
        json_auto_t *name = json_string(key);
        put_json(out, name);
        fputs(": ", out);
        put_json(out, value);
        fputs(",\n ", out);
    }
    fputs("\"results\": [", out);
}

static void json_tail(FILE *out, const struct outcome *outcome)
{
    fputs("\n ]}\n", out);
}

static void drain_head(FILE *out, const struct outcome *outcome)
{
    const json_t *hosts = json_object_get(outcome->result, "drain");
    for (size_t i = 0; i < json_array_size(hosts); i++)
        fprintf(out, "%s\n", text_at(hosts, i));
}

/* The JSON file's cases are the journal's lines. */
static const struct writer *const writers[FORMAT_COUNT] = {
    &(struct writer){json_head, NULL, json_tail},
    &junit_writer,
    &csv_writer,
    &html_writer,
    &markdown_writer,
    &(struct writer){drain_head}};

bool reports_check(const struct reports *reports, const json_t *inputs, struct err *err)
{
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        const char *path = reports->paths[format];
        if (path && !output_check(path, inputs, err))
            return false;
        for (enum format other = 0; path && other < format; other++)
            if (reports->paths[other] && output_is_same(path, reports->paths[other]))
                return fail(err, "%s: two outputs cannot share one file", path);
    }
    return true;
}

bool reports_open(struct reports *reports, struct err *err)
{
    const char *json = reports->paths[FORMAT_JSON];
    reports->tally = (struct tally){.incomplete = true,
                                    .measure_only = get_flag(reports->result, "measure_only")};
    reports->amendments = json_object();
    census_start(&reports->census);
    digest_start(&reports->digest);
    /* Only where there is a fleet can blame amend a case, and so need the cases again. */
    const bool kept = json || (reports->blames && get_int(reports->result, "rank_count") != 2);
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        if (!reports->paths[format] || !writers[format]->add)
            continue;
        if (!(reports->bodies[format] = tmpfile()))
            return fail(err, "cannot make a temporary file: %m");
    }
    if (kept &&
        !journal_open(&reports->journal, reports->running ? json : NULL, reports->result, err))
        return false;
    if (!reports->silent && !reports->running)
        table_start(&reports->table, stdout, reports->result, terminal_is_watched());
    return true;
}

static void add_to_bodies(struct reports *reports, const json_t *record)
{
    for (enum format format = 0; format < FORMAT_COUNT; format++)
        if (reports->bodies[format])
            writers[format]->add(reports->bodies[format], record);
}

bool reports_add(struct reports *reports, json_t *record, struct err *err)
{
    tally_add(&reports->tally, record);
    census_add(&reports->census, record);
    digest_add(&reports->digest, record);
    add_to_bodies(reports, record);
    if (reports->table.out)
        table_add(&reports->table, record);
    return !reports->journal.file || journal_append(&reports->journal, record, err);
}

void reports_note(struct reports *reports, json_t *text)
{
    append_once(get_or_make(reports->result, "notes", json_array), text);
    json_decref(text);
}

static void amend(struct reports *reports, const struct group *group, struct sample *sample)
{
    struct err why;
    census_explain(group, sample, &why);
    json_object_setn_new_nocheck(reports->amendments, (const char *)&sample->number,
                                 sizeof sample->number, json_string(why.text));
    reports->tally.counts[sample->verdict]--;
    reports->tally.counts[VERDICT_FAIL]++;
    if (sample->verdict == VERDICT_UNJUDGED && !group->within_host) {
        reports->tally.unjudged_across_hosts--;
        reports->tally.judged_across_hosts++;
    }
    sample->verdict = VERDICT_FAIL;
}

void reports_blame(struct reports *reports, const struct topology *topology, enum trust trust)
{
    struct census *census = &reports->census;
    census_rank(census);
    struct blame blame = blame_find(census, topology, trust);
    json_auto_t *suspects = suspects_make(&blame, census, topology);
    json_array_extend(get_or_make(reports->result, "suspects", json_array), suspects);
    if (blame.uniform_groups > 0)
        reports_note(reports,
                     json_string("a test was bad everywhere, so no one part is to blame: check the "
                                 "limit, the contract, and what all hosts share"));
    blame_free(&blame);
    for (struct group *group = census->groups; group < census->groups + census->group_count;
         group++)
        for (struct sample *sample = group->samples; sample < group->samples + group->count;
             sample++)
            if (reports->journal.file && sample->outlier && sample->explained && !sample->retest &&
                sample->verdict != VERDICT_FAIL && sample->verdict != VERDICT_ERROR)
                amend(reports, group, sample);
}

/* Copies the journal's cases to `json`, which may be NULL. If any was amended, the digest and the
 * other formats' cases are made again too. */
static bool replay(struct reports *reports, FILE *json, struct err *err)
{
    const bool amended = json_object_size(reports->amendments) > 0;
    char *line = NULL;
    size_t room = 0;
    uint32_t number = 0;
    if (amended) {
        digest_free(&reports->digest);
        digest_start(&reports->digest);
        for (enum format format = 0; format < FORMAT_COUNT; format++)
            if (reports->bodies[format])
                rewind(reports->bodies[format]);
    }
    journal_rewind(&reports->journal);
    for (size_t length; (length = journal_next(&reports->journal, &line, &room)) > 0; number++) {
        const json_t *reason =
            json_object_getn(reports->amendments, (const char *)&number, sizeof number);
        json_auto_t *record = amended ? json_loadb(line, length, 0, NULL) : NULL;
        if (reason)
            record_set_verdict(record, VERDICT_FAIL, json_string_value(reason));
        if (record) {
            digest_add(&reports->digest, record);
            add_to_bodies(reports, record);
        }
        if (json)
            fputs(number ? ",\n  " : "\n  ", json);
        if (json && reason)
            put_json(json, record);
        else if (json)
            fwrite(line, 1, length, json);
    }
    free(line);
    return !ferror(reports->journal.file) || fail(err, "cannot read the journal back");
}

static bool copy_body(FILE *body, FILE *out, struct err *err)
{
    char block[1 << 16];
    const off_t size = ftello(body);
    bool ok = fflush(body) == 0 && !ferror(body) && fseeko(body, 0, SEEK_SET) == 0;
    for (off_t done = 0; ok && done < size; done += (off_t)sizeof block) {
        const size_t part = (size_t)MIN(size - done, (off_t)sizeof block);
        ok = fread(block, 1, part, body) == part;
        fwrite(block, 1, ok ? part : 0, out);
    }
    return (ok && fseeko(body, size, SEEK_SET) == 0) ||
           fail(err, "cannot use a temporary file: %m");
}

static bool write_file(struct reports *reports, enum format format, bool final, struct err *err)
{
    const struct writer *writer = writers[format];
    const struct outcome outcome = {reports->result, &reports->digest, &reports->census};
    struct output output;
    if (!output_open(&output, reports->paths[format], err))
        return false;
    writer->head(output.file, &outcome);
    const bool whole =
        format == FORMAT_JSON
            ? !final || replay(reports, output.file, err)
            : !reports->bodies[format] || copy_body(reports->bodies[format], output.file, err);
    if (writer->tail)
        writer->tail(output.file, &outcome);
    return output_close(&output, whole, err);
}

static void summarise(struct reports *reports)
{
    census_rank(&reports->census);
    reports->tally.envelope_unmatched =
        json_array_size(json_object_get(reports->result, "unmatched_envelopes")) > 0;
    summary_add(reports->result, &reports->tally);
    json_object_set_new(reports->result, "drain",
                        suspects_drain(get_or_make(reports->result, "suspects", json_array)));
    json_object_set_new(reports->result, "groups", census_describe(&reports->census));
}

bool reports_publish(struct reports *reports, struct err *err)
{
    summarise(reports);
    bool ok = journal_publish(&reports->journal, err);
    /* An empty drain list would say that all is well. */
    for (enum format format = 0; ok && format < FORMAT_DRAIN; format++)
        ok = !reports->paths[format] || write_file(reports, format, false, err);
    if (ok && !reports->silent) {
        table_start(&reports->table, stdout, reports->result, terminal_is_watched());
        reports->table.done = reports->census.records;
    }
    return ok;
}

/* The result is stored first: after a signal, the launcher leaves little time. One output that
 * cannot be written does not cost the others. */
bool reports_finish(struct reports *reports, struct err *err)
{
    summarise(reports);
    bool ok = reports->paths[FORMAT_JSON]
                  ? write_file(reports, FORMAT_JSON, true, err)
                  : json_object_size(reports->amendments) == 0 || replay(reports, NULL, err);
    journal_close(&reports->journal, ok);
    for (enum format format = FORMAT_JSON + 1; format < FORMAT_COUNT; format++)
        if (reports->paths[format])
            ok &= write_file(reports, format, true, err);
    if (reports->table.out)
        table_finish(&reports->table, reports->result, &reports->digest);
    return ok;
}

void reports_free(struct reports *reports)
{
    for (enum format format = 0; format < FORMAT_COUNT; format++)
        if (reports->bodies[format])
            fclose(reports->bodies[format]);
    journal_close(&reports->journal, false);
    census_free(&reports->census);
    digest_free(&reports->digest);
    json_decref(reports->amendments);
    json_decref(reports->result);
}
