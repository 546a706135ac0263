/* scale HOSTS RAILS FABRIC ROUND_US MESSAGE_US COMMAND
 * Runs a command on a simulated fleet of RDMA hosts, and prints its status, the fleet's seconds,
 * and how many of those rank 0 was busy. Beside its traffic, the fleet's clock pays for all that
 * rank 0 really computes, the text of its messages included; MESSAGE_US for each message that it
 * sends or receives; and ROUND_US for each round. FABRIC is one of
 *
 *   healthy  one switch
 *   ports    the same, with a slow port in every 50th host
 *   tree     a fat tree with a slow cable, whose topology and routes the command gets
 *   hashed   routed leaves, with a slow link to a spine */
#include "fat_tree.h"
#include "perf/base/clock.h"

#include <string.h>

#define RATE (400 * GBPS)
#define LEAF_PORTS 24

static struct control plain;
static GString *text;
static int64_t round_ns, message_ns, busy_ns, paid_until_ns;
static enum phase last_phase;

/* What is done from here to resume() is the fleet's work, and not rank 0's. */
static void pay(struct sim *sim, int64_t more_ns)
{
    const int64_t ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - paid_until_ns + more_ns;
    sim->now_ns += ns;
    busy_ns += ns;
}

static void resume(void)
{
    paid_until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void send_request(struct control *control, int rank, const struct request *request)
{
    struct sim *sim = (struct sim *)control;
    record_write(g_string_truncate(text, 0), request_record(), request, false);
    pay(sim, message_ns);
    sim->now_ns += request->phase == PHASE_CONNECT && last_phase != PHASE_CONNECT ? round_ns : 0;
    last_phase = request->phase;
    plain.send(control, rank, request);
    resume();
}

static bool receive_reply(struct control *control, int *rank, struct reply *reply, int64_t wait_ns)
{
    struct sim *sim = (struct sim *)control;
    pay(sim, 0);
    const bool came = plain.receive(control, rank, reply, wait_ns);
    record_write(g_string_truncate(text, 0), reply_record(), reply, false);
    reply_clear(reply);
    resume();
    paid_until_ns -= came ? message_ns : 0;
    return came &&
           record_read(&(struct reader){text->str, text->str + text->len}, reply_record(), reply);
}

/* Returns the options that describe it. */
static const char *build_fabric(struct sim *sim, const char *kind)
{
    for (size_t i = 1; strcmp(kind, "ports") == 0 && i < sim->hosts.count; i += 50)
        sim->hosts.at[i].ports.at->send /= 2;
    if (strcmp(kind, "hashed") == 0) {
        EACH(host, sim->hosts)
            host->leaf = (size_t)(host - sim->hosts.at) / LEAF_PORTS % LEAVES_MAX;
        sim_route_rails(sim, LEAF_PORTS, false);
        sim->spines.slow = (struct sim_slow_link){.leaf = 1, .both_ways = true, .rate = RATE / 5};
    }
    if (strcmp(kind, "tree") != 0)
        return "";
    sim_add_tree(sim, (struct tree_shape){LEAF_PORTS, LEAF_PORTS, 1, .pod_leaves = 6});
    sim_slow_a_cable(sim, 0.5, &sim->random);
    return sim_tree_options(sim);
}

int main(int argc, char **argv)
{
    if (argc != 7)
        return STATUS_USAGE;
    struct sim *sim = sim_new(strtoul(argv[1], nullptr, 10), 1);
    EACH(host, sim->hosts)
        host->cpus = 64;
    for (size_t rail = strtoul(argv[2], nullptr, 10); rail > 0; rail--)
        sim_add_rail(sim, DEVICE_RDMA, RATE);
    const char *options = build_fabric(sim, argv[3]);
    round_ns = (int64_t)(strtod(argv[4], nullptr) * US);
    message_ns = (int64_t)(strtod(argv[5], nullptr) * US);
    text = g_string_new("");
    plain = sim->control;
    sim->control.send = send_request;
    sim->control.receive = receive_reply;
    resume();
    const enum status status = sim_run(sim, "%s %s", argv[6], options);
    pay(sim, 0);
    fputs(sim->output, stderr);
    printf("%d %.3f %.3f\n", status, to_seconds(sim->now_ns), to_seconds(busy_ns));
    sim_free(sim);
    return 0;
}
