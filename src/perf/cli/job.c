#include "perf/cli/job.h"

#include "perf/base/text.h"
#include "perf/rules/envelope.h"
#include "perf/rules/site.h"
#include "perf/store/output.h"

static bool assign_option(struct job *job, const struct options *options, enum option_id id,
                          struct err *err)
{
    const char *value = option_value(options, id);
    if (!value)
        return true;
    char *assignment = xformat("%s=%s", option_names[id], value);
    const bool ok = settings_assign(job->selection.set, assignment, err) || fail_within(err, "--");
    free(assignment);
    return ok;
}

bool job_set(struct job *job, const struct options *options, enum option_id id, struct err *err)
{
    for (size_t i = 0; i < json_array_size(options->values[id]); i++)
        if (!settings_assign(job->selection.set, text_at(options->values[id], i), err))
            return fail_within(err, "--%s: ", option_names[id]);
    return true;
}

bool job_start(struct job *job, const struct options *options, struct err *err)
{
    *job = (struct job){
        .selection = {options->values[OPTION_ONLY], json_object(), options->values[OPTION_SKIP]},
        .inputs = named_inputs(options)};
    record_init(rules_record(), &job->rules);
    job->rules.judged_on = day_of(timestamp());
    return job_set(job, options, OPTION_SET, err) && assign_option(job, options, OPTION_DIR, err) &&
           assign_option(job, options, OPTION_TIMEOUT, err) &&
           rules_take_options(&job->rules, options, err);
}

static bool load_operand(struct job *job, const char *name, bool envelopes_too, struct err *err)
{
    const bool envelope = envelopes_too && !shipped_find(shipped_suites, name) &&
                          shipped_find(shipped_envelopes, name);
    struct document doc;
    if (!document_open(&doc, name, envelope ? shipped_envelopes : shipped_suites, "suite", err))
        return false;
    if (!document_has(&doc, "tests") &&
        (document_has(&doc, "fabrics") || document_has(&doc, "hosts"))) {
        document_close(&doc);
        return envelopes_too
                   ? site_load(&job->rules.site, name, err)
                   : fail(err, "%s is a site file, not a spec; pass it with --site", name);
    }
    if (!document_is_envelope(&doc))
        return spec_read(&job->spec, &doc, &job->selection, err);
    if (envelopes_too)
        return envelopes_read(&job->rules.envelopes, &doc, err);
    document_close(&doc);
    return fail(err, "%s is an envelope, not a spec; pass it with --envelope", name);
}

/* Another tool's flags ask for no verdict, unless the command line also gives limits. */
static bool load_ucx_rows(struct job *job, const struct options *options, struct err *err)
{
    struct rules *rules = &job->rules;
    if (json_array_size(options->operands) > 0)
        return fail(err, "give either specs or %s's flags; to change a spec's rows, use --set",
                    is_ib_program(text_at(options->ucx_words, 0)) ? text_at(options->ucx_words, 0)
                                                                  : "ucx_perftest");
    const bool ok = batch_load(&job->batch, options->ucx_words, &job->spec, &job->selection, err);
    bool limited = rules->envelopes.files.count > 0 || rules->link_rate > 0 || rules->site.file;
    for (const struct row *row = job->spec.rows; row < job->spec.rows + job->spec.count; row++)
        limited |= row->test.given[KEY_min] || row->test.given[KEY_max];
    rules->measure_only |= options->command != COMMAND_AB && !limited;
    if (!rules->measure_only && !json_object_get(job->selection.set, key_names[KEY_rounds]))
        batch_ask_verdict(&job->batch, &job->spec);
    add_inputs(&job->inputs, job->batch.files);
    if (!ok || !job->batch.table.json_path)
        return ok;
    const bool writable = output_check(job->batch.table.json_path, job->inputs, err);
    names_add(&job->inputs, intern(job->batch.table.json_path));
    return writable;
}

/* The rules keep what the judge needs to know of how the rows were chosen. */
static void note_selection(struct job *job)
{
    const char *key;
    json_t *value;
    json_object_foreach(job->selection.set, key, value)
        *PUSH(job->rules.narrowed) = intern(key);
    EACH(name, job->spec.left_out)
        *PUSH(job->rules.rows_left_out) = *name;
    EACH(name, job->spec.envelopes)
        *PUSH(job->rules.suite_envelopes) = *name;
}

/* The rows of all specs that name a file, or none if that is every row. Returns whether any was
 * selected. */
static bool rows_under(const struct spec *spec, const char *path, struct names *rows)
{
    for (size_t i = 0; i < spec->count; i++) {
        bool under = false;
        EACH(file, spec->envelope_files)
            under |= file->path == path && i >= file->first_row && i < file->end_row;
        if (under)
            *PUSH(*rows) = intern(spec->rows[i].test.name);
    }
    const bool any = rows->count > 0;
    rows->count = rows->count < spec->count ? rows->count : 0;
    return any;
}

static bool load_spec_envelopes(struct job *job, struct err *err)
{
    struct envelopes *envelopes = &job->rules.envelopes;
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    bool ok = true;
    EACH(file, job->spec.envelope_files) {
        const size_t first = envelopes->files.count;
        struct names rows = {};
        struct document doc;
        if (ok && g_hash_table_add(seen, (void *)file->path) &&
            rows_under(&job->spec, file->path, &rows))
            ok = document_open_file(&doc, file->path, err) && envelopes_read(envelopes, &doc, err);
        for (size_t i = first; i < envelopes->files.count; i++) {
            envelopes->files.at[i].of_spec = true;
            EACH(row, rows)
                *PUSH(envelopes->files.at[i].rows) = *row;
        }
        free(rows.at);
    }
    return ok;
}

bool job_load(struct job *job, const struct options *options, bool envelopes_too, struct err *err)
{
    bool ok = true;
    struct document doc;
    if (json_array_size(options->ucx_words) > 0)
        ok = load_ucx_rows(job, options, err);
    else if (json_array_size(options->operands) == 0)
        ok = document_open_shipped(&doc, shipped_find(shipped_suites, "default"), err) &&
             spec_read(&job->spec, &doc, &job->selection, err);
    for (size_t i = 0; ok && i < json_array_size(options->operands); i++)
        ok = load_operand(job, json_string_value(json_array_get(options->operands, i)),
                          envelopes_too, err);
    for (size_t i = 0; i < job->spec.count; i++)
        names_add(&job->inputs, intern(job->spec.rows[i].test.path));
    note_selection(job);
    ok = ok && load_spec_envelopes(job, err);
    add_envelope_inputs(&job->inputs, &job->rules);
    EACH(path, job->spec.included)
        *PUSH(job->inputs) = *path;
    return ok && spec_finish(&job->spec, &job->selection, err);
}

void job_free(struct job *job)
{
    json_decref(job->selection.set);
    free(job->inputs.at);
    spec_free(&job->spec);
    rules_clear(&job->rules);
    batch_free(&job->batch);
}
