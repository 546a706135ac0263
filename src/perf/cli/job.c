#include "perf/cli/job.h"

#include "perf/base/alloc.h"
#include "perf/base/text.h"

#include <string.h>

_Static_assert(OPTION_DRAIN - OPTION_JSON == FORMAT_DRAIN,
               "the outputs' options are in the order of enum format");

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

static bool take_link_rate(struct rules *rules, const char *text, struct err *err)
{
    struct quantity rate;
    if (!parse_quantity(text, &rate, err))
        return fail_within(err, "--link-rate: ");
    rules->link_rate = rate.value;
    return (rate.dimension == DIM_BANDWIDTH && rate.value > 0) ||
           fail(err, "--link-rate: \"%s\" is not a bandwidth, such as 200Gb/s", text);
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
    const char *link_rate = option_value(options, OPTION_LINK_RATE);
    *job = (struct job){.selection = {options->values[OPTION_ONLY], json_object()},
                        .inputs = json_copy(options->operands)};
    if (!job_set(job, options, OPTION_SET, err) || !assign_option(job, options, OPTION_DIR, err) ||
        !assign_option(job, options, OPTION_TIMEOUT, err) ||
        (link_rate && !take_link_rate(&job->rules, link_rate, err)))
        return false;

    /* The last --envelope comes first. */
    const json_t *envelopes = options->values[OPTION_ENVELOPE];
    json_array_extend(job->inputs, options->values[OPTION_ENVELOPE]);
    for (size_t i = json_array_size(envelopes); i-- > 0;)
        if (!envelopes_load(&job->rules.given, json_string_value(json_array_get(envelopes, i)),
                            err))
            return false;
    job->rules.measure_only = option_value(options, OPTION_MEASURE_ONLY);
    job->rules.given_only = options->command == COMMAND_AB;
    const char *topology = option_value(options, OPTION_TOPOLOGY);
    json_array_extend(job->inputs, options->values[OPTION_TOPOLOGY]);
    json_array_extend(job->inputs, options->values[OPTION_PAIRS]);
    return !topology || topology_load(&job->topology, topology, err);
}

static bool load_operand(struct job *job, const char *name, bool envelopes_too, struct err *err)
{
    const bool envelope = envelopes_too && !shipped_find(shipped_suites, name) &&
                          shipped_find(shipped_envelopes, name);
    struct document doc;
    if (!document_open(&doc, name, envelope ? shipped_envelopes : shipped_suites, "suite", err))
        return false;
    if (document_has(&doc, "tests") ||
        !(document_has(&doc, "limits") || document_has(&doc, "base")))
        return spec_read(&job->spec, &doc, &job->selection, err);
    if (envelopes_too)
        return envelopes_read(&job->rules.given, &doc, err);
    document_close(&doc);
    return fail(err, "%s is an envelope, not a spec; pass it with --envelope", name);
}

/* ucx_perftest's flags ask for no verdict, unless the command line also gives limits. */
static bool load_ucx_rows(struct job *job, const struct options *options, struct err *err)
{
    const json_t *set = job->selection.set;
    if (json_array_size(options->operands) > 0)
        return fail(
            err, "give either specs or ucx_perftest's flags; to change a spec's rows, use --set");
    job->rules.measure_only |= options->command != COMMAND_AB && job->rules.given.count == 0 &&
                               !json_object_get(set, "min") && !json_object_get(set, "max");
    return batch_load(&job->batch, options->ucx_words, &job->spec, &job->selection, err) &&
           json_array_extend(job->inputs, job->batch.files) == 0;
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
        json_array_append(job->inputs, json_object_get(job->spec.rows[i].settings, "path"));
    return ok && spec_finish(&job->spec, &job->selection, err);
}

bool job_name_outputs(const struct job *job, const struct options *options, struct reports *reports,
                      struct err *err)
{
    for (enum format format = 0; format < FORMAT_COUNT; format++)
        reports->paths[format] = option_value(options, OPTION_JSON + format);
    return reports_check(reports, job->inputs, err);
}

enum status job_conclude(const struct job *job, struct reports *reports)
{
    struct err err;
    json_object_set_new(reports->result, "unmatched_envelopes", limits_unmatched(&job->rules));
    const bool written = reports_finish(reports, &err);
    const enum status status = tally_status(&reports->tally);
    return written ? status : complain(&err, status == STATUS_FAILED ? status : STATUS_ERROR);
}

void job_free(struct job *job)
{
    json_decref(job->selection.set);
    json_decref(job->inputs);
    spec_free(&job->spec);
    rules_free(&job->rules);
    batch_free(&job->batch);
    topology_free(&job->topology);
}
