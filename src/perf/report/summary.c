#include "perf/report/summary.h"

#include "config.h"
#include "perf/base/alloc.h"
#include "perf/report/stored.h"

#include <time.h>

json_t *hosts_describe(const struct cluster *cluster)
{
    json_t *hosts = json_object();
    for (const struct host *host = cluster->hosts; host < cluster->hosts + cluster->host_count;
         host++) {
        json_t *described = json_copy(host->fingerprint);
        json_t *binding = json_object();
        for (size_t i = 0; i < host->rank_count; i++) {
            json_t *cpus = json_array(), *cpu;
            size_t j;
            json_array_foreach(json_object_get(cluster->ranks[host->ranks[i]].description, "cpus"),
                               j, cpu)
                json_array_append(cpus, json_array_get(cpu, 0));
            char *rank = xformat("%d", host->ranks[i]);
            json_object_set_new(binding, rank, cpus);
            free(rank);
        }
        json_object_set_new(described, "binding", binding);
        json_object_set_new(described, "devices", json_copy(host->devices));
        json_object_set_new(hosts, host->name, described);
    }
    return hosts;
}

static json_t *describe_rows(const struct spec *spec)
{
    json_t *rows = json_array();
    for (const struct row *row = spec->rows; row < spec->rows + spec->count; row++)
        json_array_append_new(rows, json_pack("{so so sO}", "origin", new_text(row->origin),
                                              "limit_origin", new_text(row->limit_origin),
                                              "settings", row->settings));
    return rows;
}

json_t *header_make(const struct plan *plan)
{
    char started[32];
    struct tm parts;
    strftime(started, sizeof started, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &parts));
    json_t *notes = json_array(), *rank;
    size_t i;
    json_array_foreach(plan->idle_ranks, i, rank) {
        const int number = (int)json_integer_value(rank);
        json_array_append_new(notes, json_sprintf("rank %d on %s sat out: it has no partner",
                                                  number, host_of(plan->cluster, number)->name));
    }
    return json_pack("{si ss ss ss sI sI sb so so so}", "version", RESULT_VERSION, "tool",
                     RESULT_TOOL, "release", PACKAGE_VERSION, "started", started, "rank_count",
                     (json_int_t)plan->cluster->rank_count, "case_count", (json_int_t)plan->count,
                     "crosses_hosts", plan->crosses_hosts, "notes", notes, "spec",
                     describe_rows(plan->spec), "hosts", hosts_describe(plan->cluster));
}

/* What the verdict covers. */
static json_t *scope(const json_t *header, const struct tally *tally)
{
    const size_t hosts = json_object_size(json_object_get(header, "hosts"));
    if (hosts == 1)
        return json_string("one host: the fabric was not tested");
    if (tally->judged_across_hosts + tally->unjudged_across_hosts == 0)
        return json_sprintf(
            "%zu hosts, but nothing was measured between them: the fabric was not tested", hosts);
    if (tally->unjudged_across_hosts > 0)
        return json_sprintf("%zu hosts: %zu cases between them were judged, and %zu were not",
                            hosts, tally->judged_across_hosts, tally->unjudged_across_hosts);
    return json_sprintf("%zu hosts", hosts);
}

void summary_remove(json_t *result)
{
    static const char *const keys[] = {"verdict",  "complete", "scope",  "counts",
                                       "suspects", "drain",    "groups", "unmatched_envelopes"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_del(result, keys[i]);
}

void summary_add(json_t *result, const struct tally *tally)
{
    json_t *counts = json_object();
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        json_object_set_new(counts, verdict_names[verdict],
                            json_integer((json_int_t)tally->counts[verdict]));
    json_auto_t *covered = scope(result, tally);
    char *left_out = join_texts(json_object_get(result, "left_out"), 4);
    char *unmatched = join_texts(json_object_get(result, "unmatched_envelopes"), 4);
    json_object_update_new(
        result,
        json_pack("{si ss ss sb s s++++ so}", "version", RESULT_VERSION, "tool", RESULT_TOOL,
                  "verdict", verdict_names[tally_verdict(tally)], "complete", !tally->incomplete,
                  "scope", json_string_value(covered), *left_out ? "; left out: " : "", left_out,
                  *unmatched ? "; no measured case matches --envelope " : "", unmatched, "counts",
                  counts));
    free(left_out);
    free(unmatched);
}
