/* synthetic HOSTS run SPEC [OPTION...]
 * Takes a made-up fleet through the real planner, judge, blame and reports, for all pairs. Its
 * links run at 200 Gb/s, but those of host n2 at half that. The figures are not measurements. */
#include "perf/base/alloc.h"
#include "perf/base/random.h"
#include "perf/cli/job.h"
#include "perf/plan/record.h"
#include "perf/report/summary.h"

static void add_host(struct cluster *cluster, int number)
{
    json_auto_t *description = json_pack("{so s[[ii]] s{ss}}", "host", json_sprintf("n%d", number),
                                         "cpus", 0, 0, "fingerprint", "arch", "x86_64");
    cluster_add(cluster, description);
    json_object_set_new(cluster->hosts[number - 1].devices, "tcp",
                        json_pack("[{ss ss s[o]}]", "device", "net0", "kind", "ip", "addresses",
                                  json_sprintf("10.0.%d.%d/16", number / 256, number % 256)));
}

static json_t *invent_case(const struct plan *plan, const struct planned *planned, uint64_t *seed)
{
    const bool slow = planned->ranks[0] == 1 || planned->ranks[1] == 1;
    const double size = (double)planned->size, seconds = (2e-7 + size / 24.5e9) * (slow ? 2 : 1);
    json_t *record = case_record(plan, planned),
           *rounds = get_or_make(record, "rounds", json_array);
    for (int i = 0; i < ROUNDS_FOR_INTERVAL; i++) {
        const double noisy = seconds * (1 + (double)(next_random(seed) % 1000) * 2e-5);
        json_array_append_new(
            rounds, json_real(record_dimension(record) == DIM_TIME ? 2e-6 + noisy : size / noisy));
    }
    return record;
}

int main(int argc, char **argv)
{
    static struct options options;
    static struct job job;
    static struct cluster cluster;
    static struct pairs pairs;
    static struct plan plan;
    static struct reports reports = {.blames = true};
    struct err err;
    uint64_t seed = 1;
    for (int i = 1; argc > 1 && i <= strtol(argv[1], NULL, 10); i++)
        add_host(&cluster, i);
    bool ok = options_parse(&options, argc - 1, argv + 1, &err) &&
              job_start(&job, &options, &err) && job_load(&job, &options, false, &err) &&
              job_name_outputs(&job, &options, &reports, &err) &&
              pairs_make(&pairs, &(struct pairing){PAIRING_ALL}, &cluster, NULL, &err) &&
              plan_make(&plan, &job.spec, &cluster, &pairs, &err);
    if (!ok)
        return complain(&err, STATUS_USAGE);
    reports.result = header_make(&plan);
    reports_note(&reports, json_string("the figures are synthetic"));
    ok = reports_open(&reports, &err);
    for (const struct planned *planned = plan.cases; ok && planned < plan.cases + plan.count;
         planned++) {
        json_auto_t *record = invent_case(&plan, planned, &seed);
        judge_record(record, &job.rules, planned->row, cluster.hosts->fingerprint);
        ok = reports_add(&reports, record, &err);
    }
    if (!ok)
        return complain(&err, STATUS_ERROR);
    reports.tally.incomplete = false;
    reports_blame(&reports, &job.topology, TRUST_ALL);
    return job_conclude(&job, &reports);
}
