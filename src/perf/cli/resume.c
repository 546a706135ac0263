#include "perf/cli/resume.h"

#include "perf/base/alloc.h"
#include "perf/plan/record.h"

#include <string.h>

/* The first key whose value differs, or NULL. A deadline and a budget may change. */
static const char *first_difference(const json_t *a, const json_t *b)
{
    const char *key;
    json_t *value;
    for (int turn = 0; turn < 2; turn++)
        json_object_foreach((json_t *)(turn ? a : b), key, value)
            if (!json_equal(value, json_object_get(turn ? b : a, key)) &&
                strcmp(key, "timeout") != 0 && strcmp(key, "budget") != 0)
                return key;
    return NULL;
}

bool resume_check(const struct stored *stored, const struct spec *spec, const json_t *options,
                  struct err *err)
{
    const json_t *rows = json_object_get(stored->header, "spec");
    const char *option = first_difference(json_object_get(stored->header, "options"), options);
    *err = (struct err){0};
    if (json_array_size(rows) != spec->count)
        err_set(err, "it ran a different spec, with %zu rows and not %zu", json_array_size(rows),
                spec->count);
    for (size_t i = 0; !*err->text && i < spec->count; i++) {
        const char *key = first_difference(json_object_get(json_array_get(rows, i), "settings"),
                                           spec->rows[i].settings);
        if (key)
            err_set(err, "it ran a different spec: see \"%s\" at %s", key, spec->rows[i].origin);
    }
    if (!*err->text && option)
        err_set(err, "it ran with a different --%s", option);
    if (!*err->text)
        return true;
    err_append(err, ". Its command was:%s", get_text(stored->header, "command"));
    return fail_within(err, "cannot resume %s: ", stored->path);
}

json_t *resume_absent_hosts(const struct stored *stored, const struct cluster *cluster,
                            struct err *err)
{
    const json_t *before = json_object_get(stored->header, "hosts");
    json_auto_t *absent = json_is_object(before) ? json_copy((json_t *)before) : json_object();
    for (const struct host *host = cluster->hosts; host < cluster->hosts + cluster->host_count;
         host++) {
        const size_t ranks =
            json_object_size(json_object_get(json_object_get(before, host->name), "binding"));
        json_object_del(absent, host->name);
        if (ranks != host->rank_count) {
            err_set(err,
                    "cannot resume %s: it had %zu ranks on %s, not %zu; a resumed run may only "
                    "leave whole hosts out",
                    stored->path, ranks, host->name, host->rank_count);
            return NULL;
        }
    }
    return json_incref(absent);
}

/* This launch's ranks, by the stored run's numbers as text. */
static json_t *renumbering(const struct stored *stored, const struct cluster *cluster)
{
    json_t *numbers = json_object(), *cpus;
    const char *old;
    for (const struct host *host = cluster->hosts; host < cluster->hosts + cluster->host_count;
         host++) {
        const int *rank = host->ranks;
        json_object_foreach(
            json_object_get(json_object_get(json_object_get(stored->header, "hosts"), host->name),
                            "binding"),
            old, cpus)
            json_object_set_new(numbers, old, json_integer(*rank++));
    }
    return numbers;
}

static int compare_keys(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* The only cases that an envelope matches may be those that the stored run has finished. */
static void witness(struct job *job, const struct stored *stored, const json_t *record)
{
    const size_t row = (size_t)get_int(record, "row");
    if (row < job->spec.count && json_array_size(json_object_get(record, "rounds")) > 0)
        limits_witness(&job->rules, &job->spec.rows[row], record,
                       stored_fingerprint(stored, record));
}

bool resume_replay(struct stored *stored, struct side *side, struct reports *reports,
                   struct progress *progress, struct err *err)
{
    json_auto_t *numbers = renumbering(stored, &side->cluster);
    bool ok = true;
    for (json_t *record; ok && (record = stored_next(stored, err)); json_decref(record)) {
        size_t i;
        json_t *rank;
        json_array_foreach(json_object_get(record, "ranks"), i, rank) {
            char old[24];
            snprintf(old, sizeof old, "%lld", (long long)json_integer_value(rank));
            json_integer_set(rank, json_object_get(numbers, old) ? get_int(numbers, old) : -1);
        }
        if (!get_int(record, "lap"))
            *APPEND(progress->keys, progress->count) = strtoull(get_text(record, "key"), NULL, 16);
        progress->laps = MAX(progress->laps, get_int(record, "lap"));
        witness(&side->job, stored, record);
        ok = reports_add(reports, record, err);
    }
    if (progress->count > 0)
        qsort(progress->keys, progress->count, sizeof *progress->keys, compare_keys);
    return ok && !stored->failed;
}

struct planned *resume_remaining(const struct plan *plan, const struct progress *progress,
                                 size_t *count)
{
    struct planned *cases = xcalloc(plan->count, sizeof *cases);
    *count = 0;
    for (const struct planned *planned = plan->cases; planned < plan->cases + plan->count;
         planned++)
        if (!progress->count || !bsearch(&(uint64_t){case_key(plan, planned)}, progress->keys,
                                         progress->count, sizeof *progress->keys, compare_keys))
            cases[(*count)++] = *planned;
    return cases;
}
