/* `inventory`: drafts a site file from the hosts, or holds them to one. It measures nothing. */
#include "perf/cli/commands.h"
#include "perf/cli/given.h"
#include "perf/judge/health.h"
#include "perf/model/rails.h"
#include "perf/rules/site.h"
#include "perf/run/discover.h"
#include "perf/store/output.h"

static enum status check_hosts(const struct result *result)
{
    struct port_fault_list faults = health_faults(result);
    struct names missing = result->hosts.count > 1
                               ? site_missing_hosts(&result->rules.site, result->hosts)
                               : (struct names){};
    const bool sound = faults.count + missing.count == 0;
    EACH(fault, faults)
        printf("%s\n", fault_text(fault));
    EACH(host, missing)
        printf("%s: the site file lists it, but it is not in this job\n", *host);
    printf("Verdict: %s (the inventory of %zu host%s against %s; nothing was measured)\n",
           sound ? "pass" : "fail", result->hosts.count, result->hosts.count == 1 ? "" : "s",
           result->rules.site.file);
    port_fault_list_clear(&faults);
    free(missing.at);
    return sound ? STATUS_OK : STATUS_FAILED;
}

static bool write_draft(const struct result *result, const char *path, struct err *err)
{
    struct output output = {stdout};
    if (path && !(output_check(path, (struct names){}, err) && output_open(&output, path, err)))
        return false;
    site_draft(output.file, result->hosts, result->rails);
    return !path || output_close(&output, true, err);
}

enum status command_inventory(const struct options *options, struct fleet *fleet)
{
    const char *path = option_value(options, OPTION_OUTPUT);
    struct cluster cluster = {};
    struct result result;
    struct err err;
    enum status status = STATUS_OK;
    record_init(result_record(), &result);
    if (!rules_take_options(&result.rules, options, &err) ||
        (path && result.rules.site.file &&
         !fail(&err, "give -o to draft a site file, or --site to check against one")) ||
        (json_array_size(options->operands) > 0 &&
         !fail(&err, "usage: %s", command_table[COMMAND_INVENTORY].usage))) {
        status = complain(&err, STATUS_USAGE);
    } else if (!discover(fleet, &(struct worker_id){}, 0, (struct names){}, &cluster, &err)) {
        status = complain(&err, STATUS_ERROR);
    } else {
        result.hosts = cluster.hosts;
        result.rails = rails_find(cluster.hosts);
        if (result.rules.site.file)
            status = check_hosts(&result);
        else if (!write_draft(&result, path, &err))
            status = complain(&err, STATUS_ERROR);
        result.hosts = (struct host_list){};
    }
    result_clear(&result);
    cluster_free(&cluster);
    return status;
}
