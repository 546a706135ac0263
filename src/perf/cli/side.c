#include "perf/cli/side.h"

#include "perf/base/alloc.h"
#include "perf/judge/vet.h"
#include "perf/run/survey.h"

#include <string.h>

static bool load_worker(struct side *side, unsigned which, const struct options *options,
                        struct err *err)
{
    const json_t *variables = options->values[OPTION_A_ENV + which];
    const char *path = option_value(options, OPTION_A_WORKER + which);
    side->worker = json_pack("{s{} si si}", "env", "generation", 1, "slot", which);
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const char *text = text_at(variables, i), *equals = strchr(text, '=');
        if (!equals || equals == text ||
            json_object_setn_new(json_object_get(side->worker, "env"), text,
                                 (size_t)(equals - text), json_string(equals + 1)) != 0)
            return fail(err, "--%s: \"%s\" is not NAME=VALUE", option_names[OPTION_A_ENV + which],
                        text);
    }
    if (!path)
        return true;
    /* The other ranks may start in another directory. */
    char *real = realpath(path, NULL);
    const bool ok = real && json_object_set_new(side->worker, "path", json_string(real)) == 0;
    free(real);
    json_array_extend(side->job.inputs, options->values[OPTION_A_WORKER + which]);
    return ok || fail(err, "--%s: %s: %m", option_names[OPTION_A_WORKER + which], path);
}

bool side_load(struct side *side, unsigned which, const struct options *options, struct err *err)
{
    struct job *job = &side->job;
    return job_start(job, options, err) && job_set(job, options, OPTION_A_SET + which, err) &&
           job_load(job, options, false, err) && vet_limits(&job->rules, &job->spec, err) &&
           load_worker(side, which, options, err);
}

bool sides_match(const struct side *a, const struct side *b, struct err *err)
{
    for (size_t i = 0; i < a->job.spec.count; i++) {
        const struct test *ours = &a->job.spec.rows[i].test, *theirs = &b->job.spec.rows[i].test;
        if (ours->metric != theirs->metric || ours->size.count != theirs->size.count ||
            ours->ends != theirs->ends || ours->share != theirs->share)
            return fail(err,
                        "row \"%s\": both sides need the same metric, number of sizes and ranks",
                        ours->name);
    }
    return true;
}

bool side_survey(struct side *side, struct fleet *fleet, struct err *err)
{
    unsigned wanted = 0;
    for (size_t i = 0; i < side->job.spec.count; i++)
        wanted |= BIT(side->job.spec.rows[i].test.transport);
    return survey(fleet, side->worker, wanted, &side->cluster, err);
}

void side_free(struct side *side)
{
    job_free(&side->job);
    json_decref(side->worker);
    cluster_free(&side->cluster);
}
