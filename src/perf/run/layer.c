#include "perf/run/layer.h"

#include "perf/base/clock.h"
#include "perf/spec/layer.h"

/* Unless the row has a budget, an undecided case gets both this time and these pairs of rounds. */
#define BUDGET_NS (10 * SECOND)
#define BUDGET_PAIRS 24

static void aim_at_verbs(struct path *path, const struct test *test)
{
    const bool on_port = path->devices[0] && path->devices[0]->kind == DEVICE_RDMA;
    if (!on_port && !path->obstacle)
        path->obstacle = "it runs only on RDMA ports";
    path->tl = intern(g_strcmp0(test->tl, "ud") == 0 ? "ud" : "rc");
}

/* MPI names only the port. UCX's layers need one of their own transports on it. */
static void aim_at_ucx(struct connection *connection, const struct cluster *cluster,
                       const struct test *test)
{
    struct path *path = &connection->path;
    for (int side = 0; side < 2 && !path->obstacle; side++) {
        const struct host *host = host_of(cluster, connection->ranks[side]);
        const struct device_list devices = host_devices(host, test->transport);
        path->devices[side] = nullptr;
        EACH(device, devices)
            if (device->device == path->names[side] && !device->fault &&
                takes_tl(test, devices, device))
                path->devices[side] = device;
        if (path->devices[side])
            path->tl = path->devices[side]->tl;
        else
            path->obstacle =
                intern_format("UCX cannot use %s on %s", path->names[side], host->name);
    }
}

struct planned_case plan_through(const struct plan *plan, const struct planned_case *planned,
                                 const struct row *lower)
{
    struct planned_case same = *planned;
    same.row = lower;
    same.connections.at = nullptr;
    same.connections.count = 0;
    EACH(connection, planned->connections) {
        struct connection *copy = PUSH(same.connections);
        struct path *path = &copy->path;
        *copy = *connection;
        /* The data keeps its direction. */
        if (lower->test.op == OP_GET && planned->row->test.op != OP_GET)
            *copy = connection_reversed(copy);
        path->obstacle = path->obstacle ? path->obstacle : intern(lower->problem);
        if (lower->test.transport == TRANSPORT_verbs)
            aim_at_verbs(path, &lower->test);
        else if (planned->row->test.transport == TRANSPORT_mpi)
            aim_at_ucx(copy, plan->cluster, &lower->test);
        else if (!path->devices[0] && !path->obstacle)
            path->obstacle = "it needs to know the path: give the row a tl, such as rdma";
    }
    return same;
}

/* A layer that cannot be set against the one below has not been shown to be good. One round of that
 * tells whether a failure to start is this layer's own. */
static bool has_stopped(struct measurement *own, const struct measurement *lower)
{
    struct case_result *c = &own->result;
    if (lower->stopped) {
        g_autofree char *reason =
            xformat("through %s: %s", c->over, or_empty(lower->result.total.reason));
        measurement_stop(own, VERDICT_ERROR, reason);
    }
    if (lower->stopped || c->total.iterations > 0)
        c->below.rounds.count = 0;
    return lower->stopped || measurement_rounds(lower) > 0;
}

bool layer_is_decided(struct judge *judge, struct measurement *own, const struct measurement *lower)
{
    struct case_result *c = &own->result;
    const int64_t rounds = (int64_t)measurement_rounds(own),
                  spent_ns = own->spent_ns + lower->spent_ns;
    c->over = intern(layer_title(lower->test->transport));
    for (size_t i = c->below.rounds.count; i < measurement_rounds(lower); i++)
        *PUSH(c->below.rounds) = lower->result.total.rounds.at[i];
    if (own->stopped || lower->stopped)
        return has_stopped(own, lower);
    if ((size_t)rounds != c->below.rounds.count || (uint64_t)rounds < own->test->rounds)
        return false;
    judge_case(judge, c);
    const bool budgeted = own->test->given[KEY_budget];
    return judge->result->rules.measure_only ||
           (c->total.verdict != VERDICT_INCONCLUSIVE && cost_verdict(c) != VERDICT_INCONCLUSIVE) ||
           (budgeted ? spent_ns >= own->test->budget
                     : spent_ns >= BUDGET_NS && rounds >= BUDGET_PAIRS) ||
           2 * spent_ns / rounds >=
               MIN(measurement_remaining_ns(own), measurement_remaining_ns(lower));
}
