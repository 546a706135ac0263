#include "perf/spec/verbs_row.h"

#include "perf/base/alloc.h"
#include "perf/base/text.h"
#include "perf/spec/local.h"

#define DEPTH 128
#define WINDOW_MAX 65536

/* UCX's names say the same, so that `--set tl=rc_verbs` suits rows of both. Like `rdma`, rc is
 * owed only where there are ports that have it. */
static bool complete_tl(struct test *test, enum key *culprit, struct err *err)
{
    if (!test->tl || list_has("rdma,rc,rc_verbs,rc_mlx5", test->tl)) {
        test->tl = "rdma";
        return true;
    }
    if (!list_has("ud,ud_verbs,ud_mlx5", test->tl))
        return refuse(tl, "transport verbs has tl rc and ud, and no \"%s\"", test->tl);
    test->tl = "ud";
    if (test->op != OP_SEND)
        return refuse(op, "tl ud carries only op send");
    if (test->background != BACKGROUND_NONE)
        return refuse(background, "background needs tl rc, since ud sends no lost datagram again");
    return !test->rdma_cm || refuse(rdma_cm, "rdma_cm is for tl rc");
}

static bool complete_queues(struct test *test, enum key *culprit, struct err *err)
{
    const bool overlaps =
        test->pattern == PATTERN_STREAM && metric_dimension(test->metric) != DIM_TIME;
    if (overlaps && !test->given[KEY_window])
        test->window = MIN(MAX(DEPTH, test->batch) * test->queue_pairs, WINDOW_MAX);
    if (!overlaps && test->batch > 1)
        return refuse(batch, "a latency has one message at a time, and so no batch");
    if (overlaps && test->window < MAX(test->batch, 1) * test->queue_pairs)
        return refuse(window, "the window must hold a batch for each queue pair");
    if (test->receives && test->op != OP_SEND)
        return refuse(receives, "receives is for op send");
    return !test->reads || op_is(test, OPS_FETCHING) ||
           refuse(reads, "reads is for op get, fadd and cswap");
}

static bool check_path(const struct test *test, enum key *culprit, struct err *err)
{
    static const enum key chosen[] = {KEY_mtu, KEY_gid, KEY_service_level, KEY_pkey_index};
    if (test->mtu & (test->mtu - 1))
        return refuse(mtu, "RDMA's mtu is 256, 512, 1024, 2048 or 4096");
    for (size_t i = 0; test->rdma_cm && i < COUNT_OF(chosen); i++)
        if (test->given[ *culprit = chosen[i]])
            return fail(err, "rdma_cm chooses the path itself; leave %s out", key_names[chosen[i]]);
    return true;
}

bool complete_verbs(struct test *test, enum key *culprit, struct err *err)
{
    if (test->transport != TRANSPORT_verbs)
        return true;
    const bool on_gpu = test_memory(test) == MEMORY_CUDA;
    if (op_is(test, OPS_ATOMIC) && (test->size.count > 1 || test->size.at[0] != 8))
        return refuse(size, "an atomic of verbs has size 8");
    if (on_gpu && test->op == OP_PUT && test->pattern == PATTERN_PINGPONG)
        return refuse(memory, "a pingpong of puts polls memory, which cannot be a GPU's");
    if (test->given[KEY_gpu] && !on_gpu)
        return refuse(gpu, "gpu is for memory: cuda");
    return complete_tl(test, culprit, err) && complete_queues(test, culprit, err) &&
           check_path(test, culprit, err);
}
