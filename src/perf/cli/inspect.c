/* The commands that run nothing: validate, list and devices. */
#include "perf/base/alloc.h"
#include "perf/cli/commands.h"
#include "perf/cli/job.h"
#include "perf/judge/vet.h"
#include "perf/run/survey.h"

#include <string.h>

enum status command_validate(const struct options *options)
{
    struct job job;
    struct err err;
    bool ok = job_start(&job, options, &err) && job_load(&job, options, true, &err);
    job.rules.link_rate = 1; /* a limit in % link is valid; it is the run that needs a rate */
    ok = ok && vet_limits(&job.rules, &job.spec, &err);
    size_t entries = 0;
    for (size_t i = 0; i < job.rules.given.count; i++)
        entries += job.rules.given.at[i].count;
    if (ok)
        printf("valid: %zu rows, %zu envelope entries\n", job.spec.count, entries);
    job_free(&job);
    return ok ? STATUS_OK : complain(&err, STATUS_USAGE);
}

static void print_limit(const char *name, struct quantity limit)
{
    if (limit.dimension != DIM_NONE)
        printf("  %s %s", name, format_quantity(limit.value, limit.dimension).text);
}

static void print_rows(const struct spec *spec)
{
    for (const struct row *row = spec->rows; row < spec->rows + spec->count; row++) {
        const struct test *test = &row->test;
        printf("  %-28s %-6s %-9s %-9s %-10s ", test->name, transport_names[test->transport],
               op_names[test->op], pattern_names[test->pattern], metric_names[test->metric]);
        for (unsigned i = 0; i < test->size.count; i++)
            printf("%s%s", i ? ", " : "", format_size(test->size.at[i]).text);
        print_limit("min", test->min);
        print_limit("max", test->max);
        printf("%s%s\n", row->problem ? "  cannot run: " : "", row->problem ? row->problem : "");
    }
}

static bool print_shipped(struct err *err)
{
    bool ok = true;
    for (const struct shipped *suite = shipped_suites; ok && suite->name; suite++) {
        struct spec spec = {0};
        struct document doc;
        ok = document_open_shipped(&doc, suite, err) &&
             spec_read(&spec, &doc, &(struct selection){0}, err);
        printf("suite %s\n", suite->name);
        print_rows(&spec);
        spec_free(&spec);
    }
    for (const struct shipped *envelope = shipped_envelopes; envelope->name; envelope++)
        printf("envelope %s\n", envelope->name);
    return ok;
}

enum status command_list(const struct options *options)
{
    const bool narrowed = json_array_size(options->operands) ||
                          json_array_size(options->ucx_words) ||
                          option_value(options, OPTION_ONLY) || option_value(options, OPTION_SET);
    struct job job;
    struct err err;
    const bool ok = job_start(&job, options, &err) &&
                    (narrowed ? job_load(&job, options, false, &err) : print_shipped(&err));
    if (ok)
        print_rows(&job.spec);
    job_free(&job);
    return ok ? STATUS_OK : complain(&err, STATUS_USAGE);
}

static void print_device(const char *transport, const json_t *device)
{
    size_t i;
    json_t *address;
    printf("%-10s %-10s %-14s %-5s", transport, get_text(device, "tl"), get_text(device, "device"),
           get_text(device, "kind"));
    if (get_int(device, "link_rate"))
        printf(" %g Gb/s", get_real(device, "link_rate") * 8e-9);
    if (get_int(device, "mtu"))
        printf(" mtu %d", (int)get_int(device, "mtu"));
    if (*get_text(device, "local_cpus"))
        printf(" cpus %s", get_text(device, "local_cpus"));
    json_array_foreach(json_object_get(device, "addresses"), i, address)
        printf(" %s", json_string_value(address));
    printf(" %s%s%s\n", get_text(device, "model"), get_text(device, "fault"),
           get_text(device, "absent"));
}

static bool print_devices(const struct host *host, struct err *err)
{
    const char *transport;
    json_t *devices, *device;
    size_t i;
    bool ok = true;
    printf("%s: %s, %s, UCX %s\n\n%-10s %-10s %-14s KIND\n", host->name,
           get_text(host->fingerprint, "arch"), get_text(host->fingerprint, "cpu"),
           get_text(json_object_get(host->fingerprint, "ucx"), "version"), "TRANSPORT", "TL",
           "DEVICE");
    json_object_foreach(host->devices, transport, devices) {
        if (json_is_string(devices))
            ok = fail(err, "%s: %s", transport, json_string_value(devices));
        json_array_foreach(devices, i, device)
            print_device(transport, device);
    }
    return ok;
}

enum status command_devices(const struct options *options)
{
    json_auto_t *worker = json_object();
    struct fleet fleet;
    struct cluster cluster = {0};
    struct err err;
    fleet_start(&fleet, 1);
    const bool ok =
        survey(&fleet, worker, UINT32_MAX, &cluster, &err) && print_devices(cluster.hosts, &err);
    cluster_free(&cluster);
    fleet_finish(&fleet, 0);
    return ok ? STATUS_OK : complain(&err, STATUS_ERROR);
}
