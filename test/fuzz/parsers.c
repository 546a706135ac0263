/* libFuzzer's entry, for the parser that PARSER names. See `run`. */
#include "perf/base/alloc.h"
#include "perf/base/channel.h"
#include "perf/base/histogram.h"
#include "perf/cli/commands.h"
#include "perf/cli/job.h"
#include "perf/judge/differences.h"
#include "perf/judge/vet.h"
#include "perf/plan/record.h"
#include "perf/report/summary.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

static char path[32];
static struct err err;

static void units(const char *text, size_t size)
{
    struct list sizes;
    struct quantity quantity;
    uint64_t bytes, again;
    parse_sizes(text, &sizes, &err);
    parse_cpus(text, &(cpu_set_t){0}, &err);
    parse_duration(text, &(int64_t){0}, &err);
    parse_share(text, &(double){0}, &err);
    parse_count(text, &bytes, &err);
    if (parse_quantity(text, &quantity, &err))
        format_quantity(quantity.value, quantity.dimension);
    if (parse_size(text, &bytes, &err) &&
        !(parse_size(format_size(bytes).text, &again, &err) && again == bytes))
        abort();
}

static enum status load(const struct options *options)
{
    struct job job;
    if (job_start(&job, options, &err) && job_load(&job, options, true, &err))
        vet_limits(&job.rules, &job.spec, &err);
    job_free(&job);
    return STATUS_OK;
}

static void call(enum status (*command)(const struct options *), char **argv)
{
    struct options options;
    int argc = 0;
    while (argv[argc])
        argc++;
    if (!options_parse(&options, argc, argv, &err))
        abort();
    command(&options);
    options_free(&options);
}
#define CALL(command, ...) call(command, (char *[]){"perftest", __VA_ARGS__, NULL})

static void spec(const char *text, size_t size)
{
    CALL(load, "validate", path);
}

static void batch(const char *text, size_t size)
{
    CALL(load, "validate", "-b", path);
    CALL(load, "run", "null", "--topology", path);
}

static void result(const char *text, size_t size)
{
    CALL(command_check, "check", path, "--json", "out.json", "--html", "out.html");
    CALL(command_report, "report", path, "--junit", "out.xml", "--csv", "out.csv", "--markdown",
         "out.md");
    CALL(command_compare, "compare", path, "seed.json");
    CALL(command_calibrate, "calibrate", path);
}

/* Takes a message as two hosts' answers to "describe" and "discover". */
static void plan_with(json_t *description)
{
    static struct job job;
    static struct options options;
    struct cluster cluster = {0};
    struct pairs pairs = {0};
    struct plan plan;
    if (!job.spec.count &&
        !(options_parse(&options, 3, (char *[]){"perftest", "run", "qualify", NULL}, &err) &&
          job_start(&job, &options, &err) && job_load(&job, &options, false, &err)))
        abort();
    json_auto_t *other = json_copy(description);
    json_object_set_new(other, "host", json_string("other"));
    cluster_add(&cluster, description);
    cluster_add(&cluster, other);
    for (size_t i = 0; i < cluster.host_count; i++)
        json_object_update(cluster.hosts[i].devices,
                           json_object_get(json_object_get(description, "fingerprint"), "devices"));
    pairs_neighbours(&pairs, &cluster);
    plan_make(&plan, &job.spec, &cluster, &pairs, &err);
    for (size_t i = 0; i < plan.count; i++)
        json_decref(case_record(&plan, &plan.cases[i]));
    json_auto_t *hosts = hosts_describe(&cluster);
    json_decref(differences_among(hosts));
    plan_free(&plan);
    free(pairs.at);
    cluster_free(&cluster);
}

static void message(const char *text, size_t size)
{
    static struct histogram histogram;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || write(ends[1], text, size) < 0)
        abort();
    struct channel channel = {ends[0]};
    json_auto_t *received = channel_receive(&channel, 0);
    channel_close(&channel);
    close(ends[1]);
    test_parse(&(struct test){0}, json_object_get(received, "settings"), &(enum key){0}, &err);
    if (json_object_get(received, "histogram")) {
        histogram_merge_json(&histogram, json_object_get(received, "histogram"));
        histogram_percentile(&histogram, 99);
    }
    if (json_object_get(received, "host"))
        plan_with(received);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *name;
        void (*parse)(const char *text, size_t size);
    } parsers[] = {{"units", units},
                   {"spec", spec},
                   {"batch", batch},
                   {"result", result},
                   {"message", message}};
    const char *name = getenv("PARSER");
    const int fd = memfd_create("input", 0);
    char *text = memcpy(xcalloc(size + 1, 1), bytes, size);
    if (!name || write(fd, bytes, size) != (ssize_t)size)
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    for (size_t i = 0; i < COUNT_OF(parsers); i++)
        if (strcmp(name, parsers[i].name) == 0)
            parsers[i].parse(text, size);
    free(text);
    close(fd);
    return 0;
}
