/* How long a case's rounds aim to take, may take, and are expected to. */
#include "perf/base/clock.h"
#include "perf/plan/hashing.h"
#include "perf/plan/plan.h"

#include <math.h>

#define UNKNOWN_ROUND_NS (80 * MS)
/* About so many paths get their first run in the time of a round. */
#define PATHS_PER_ROUND 5
/* A round with a background also runs idle, and waits for queues to fill. */
#define BACKGROUND_ROUNDS 2.7
/* Within a host, about so many of the UCT transports that are found turn out to have a row's
 * operation. */
#define UCT_ABLE 0.6
/* So many cases of a batch load one scratch file or sum one array, where they can. */
#define CASES_PER_FILL 6

/* In bytes per second. The first is the slowest that we allow a scratch file to be written and read
 * back; the others are usual for a server with an NVMe drive. */
#define SLOW_STORAGE 10e6
#define STORAGE_WRITE 1.1e9
#define STORAGE_READ 3e9
#define MEMORY_FILL 10e9
#define SMALL_PAGE_FILL 2e9

int64_t case_duration_ns(const struct plan *plan, const struct planned_case *planned)
{
    const struct test *test = &planned->row->test;
    const bool near = case_is_within_host(plan, planned);
    const bool pingpong = test->pattern == PATTERN_PINGPONG;
    if (test->duration)
        return test->duration;
    if (test->metric == METRIC_WORST_INTERVAL)
        return SECOND;
    if (planned->stage == STAGE_SCREEN)
        return pingpong ? 10 * MS : 40 * MS;
    if ((case_competes(planned) && planned->connections.count > planned->ports) ||
        (test->bidirectional && !near))
        return 500 * MS; /* flows take a while to settle on their shares */
    if (test->background)
        return 200 * MS; /* a full queue makes each round trip long */
    /* More ports at once do not make a soak store more figures in an hour. */
    if (planned->ports > 0 && !pingpong && plan->soaks)
        return 50 * MS * (int64_t)planned->ports;
    if (planned->ports > 1 && !pingpong)
        return 200 * MS;
    if (plan->short_rounds)
        return near ? 5 * MS : 30 * MS;
    return !near ? 100 * MS : transports[test->transport].ends == 2 ? 12 * MS : 20 * MS;
}

/* Of the array or the files that each round makes. */
static double bytes_of(const struct planned_case *planned)
{
    const struct test *test = &planned->row->test;
    return transports[test->transport].ends == 2
               ? 0
               : fmax((double)test->file_size, (double)planned->size * (double)MAX(test->files, 1));
}

int64_t case_timeout_ns(const struct plan *plan, const struct planned_case *planned)
{
    const struct test *test = &planned->row->test;
    if (test->timeout)
        return test->timeout;
    const double runs = case_flow_count(planned) > 1 ? 8 : 3;
    const double round_ns =
        runs * (double)case_duration_ns(plan, planned) + bytes_of(planned) / SLOW_STORAGE * SECOND;
    return (test->background ? 120 : 30) * SECOND + (test->given[KEY_budget] ? test->budget : 0) +
           (int64_t)fmin(
               round_ns * (double)(test->rounds + 2 * (case_path_count(plan, planned) - 1)), 1e18);
}

static double pass_rate(const struct plan *plan, const struct planned_case *planned)
{
    const struct test *test = &planned->row->test;
    const struct device *device = planned->connections.at->path.devices[0];
    /* OpenCL on the CPU, with its warm-up. */
    if (test->transport == TRANSPORT_gpu && test->op == OP_SUM && device && device->virtual)
        return (test->kernel == KERNEL_STRIDED ? 0.05e9 : 0.2e9) *
               (double)MAX(plan->cluster->least_cpus, 1);
    if (test->transport == TRANSPORT_file)
        return !passes_once(test) ? INFINITY
               : op_is(test, OPS_READING)
                   ? STORAGE_READ
                   : 1 / (1 / STORAGE_WRITE + 1 / STORAGE_READ); /* with its check */
    if (test->op == OP_CHASE || test->transport == TRANSPORT_gpu)
        return INFINITY;
    switch (test->kernel) {
    case KERNEL_KAHAN: return 1.5e9;
    case KERNEL_SERIAL_F32:
    case KERNEL_SERIAL_F64: return 5e9;
    default: return test->op == OP_SUM ? 25e9 : 8e9; /* with its check */
    }
}

/* What a round spends on connecting, filling its array or files, and checking. */
static double set_up_ns(const struct planned_case *planned, double copies)
{
    const struct test *test = &planned->row->test;
    const bool shares = test->op == OP_LOAD || sums_kept_array(test);
    const double bytes = copies * bytes_of(planned) * SECOND / (shares ? CASES_PER_FILL : 1);
    switch (test->transport) {
    case TRANSPORT_ucp:
    case TRANSPORT_mpi: return 15 * MS;
    case TRANSPORT_file: return 20 * MS + (test->path ? 0 : bytes / STORAGE_WRITE);
    case TRANSPORT_memory:
    case TRANSPORT_gpu:
        return 5 * MS + bytes * (test->op == OP_COPY ? 2 : 1) /
                            (test->pages == PAGES_NORMAL ? SMALL_PAGE_FILL : MEMORY_FILL);
    default: return 6 * MS;
    }
}

double case_expected_ns(const struct plan *plan, const struct planned_case *planned)
{
    const struct test *test = &planned->row->test;
    if (case_obstacle(planned))
        return 0;
    /* The ranks of one host share its drive. */
    const double copies = test->share == SHARE_DIRECTORY && case_is_within_host(plan, planned)
                              ? (double)planned->connections.count
                              : 1;
    const double passed =
        copies * (test->op == OP_LOAD ? (double)planned->size : bytes_of(planned));
    const double timed_ns =
        fmax(test->iterations ? UNKNOWN_ROUND_NS : (double)case_duration_ns(plan, planned) * 9 / 8,
             passed / pass_rate(plan, planned) * SECOND);
    const double sweep = (double)(case_path_count(plan, planned) - 1) / PATHS_PER_ROUND;
    const bool unsure =
        test->transport == TRANSPORT_uct && !test->tl && case_is_within_host(plan, planned);
    return (timed_ns + set_up_ns(planned, copies)) * (test->background ? BACKGROUND_ROUNDS : 1) *
           (unsure ? UCT_ABLE : 1) * ((double)case_first_rounds(planned) + sweep);
}
