/* The "run" request: a warm-up and the timed bursts, on every link at once. */
#include "host/affinity.h"
#include "perf/base/alloc.h"
#include "perf/base/clock.h"
#include "perf/worker/session.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

/* Each run has its own range of seeds: half for the warm-up, half for the timed bursts. */
#define TIMED_SEEDS (UINT64_C(1) << 41)

struct crew {
    const struct session *session;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t finished;
    const struct err *failure;
    atomic_size_t gathered;
    pthread_barrier_t barrier;
    bool priming;
};

struct runner {
    struct crew *crew;
    pthread_t thread;
    struct link *link;
    const json_t *order; /* "count", "warmup", and a "chunk" if it is to be sampled */
    uint64_t seed;
    size_t gatherings;

    struct histogram *histogram;
    int64_t start_ns, timed_ns, round_trip_ns;
    int64_t busy_ns, wall_ns; /* CPU time and real time, around the bursts */
    int first_cpu, last_cpu;
};

/* A barrier that keeps serving the peer, whose thread may be waiting for this link. */
static void gather(struct runner *runner)
{
    struct crew *crew = runner->crew;
    const struct session *session = crew->session;
    if (!session->backend->idle) {
        pthread_barrier_wait(&crew->barrier);
        return;
    }
    runner->gatherings++;
    for (crew->gathered++; crew->gathered < runner->gatherings * session->count; sleep_ns(10 * US))
        session->backend->idle(runner->link);
}

/* Threads without a peer share a file or a memory bus, so none may prepare or check while another
 * is on the clock. */
static void keep_in_step(struct runner *runner)
{
    if (runner->link->test->ends == 1 && runner->crew->session->count > 1)
        gather(runner);
}

static bool prepare(struct runner *runner, const struct burst *burst)
{
    const struct backend *backend = runner->crew->session->backend;
    keep_in_step(runner);
    if (backend->prepare)
        return backend->prepare(runner->link, burst);
    payload_prepare(&runner->link->payload, burst->count, burst->seed);
    return true;
}

static bool verify(const struct backend *backend, struct link *link, const struct burst *burst)
{
    return backend->verify ? backend->verify(link, burst)
                           : payload_verify(&link->payload, burst->count, burst->seed, link->err);
}

static struct burst next_burst(struct runner *runner, uint64_t count, bool timed)
{
    return (struct burst){.count = MIN(count, runner->link->burst_max),
                          .seed = runner->seed++,
                          .histogram = timed ? runner->histogram : NULL,
                          .chunk = (uint64_t)get_int(runner->order, "chunk")};
}

/* A warm-up is not checked: the pause would let the link go idle just before the clock starts. */
static bool run_burst(struct runner *runner, struct burst *burst, bool timed)
{
    const struct backend *backend = runner->crew->session->backend;
    struct link *link = runner->link;
    keep_in_step(runner);
    const int64_t wall_ns = now_ns();
    const int64_t busy_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!backend->run(link, burst))
        return false;
    if (timed) {
        runner->busy_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - busy_ns;
        runner->wall_ns += now_ns() - wall_ns;
        runner->start_ns = runner->start_ns ? runner->start_ns : burst->start_ns;
        runner->timed_ns += burst->end_ns - burst->start_ns;
        runner->round_trip_ns = burst->round_trip_ns;
    }
    keep_in_step(runner);
    if (timed && !verify(backend, link, burst))
        return false;
    if (backend->release)
        backend->release(link);
    return true;
}

static bool warm_up(struct runner *runner)
{
    for (uint64_t count = (uint64_t)get_int(runner->order, "warmup"); count > 0;) {
        struct burst burst = next_burst(runner, count, false);
        if (!prepare(runner, &burst) || !run_burst(runner, &burst, false))
            return false;
        count -= burst.count;
    }
    return true;
}

static bool run_link(struct runner *runner)
{
    const struct session *session = runner->crew->session;
    uint64_t count = (uint64_t)get_int(runner->order, "count");
    if (!host_place(runner->link->end, runner->link->err) || (!session->primed && !warm_up(runner)))
        return false;
    runner->seed = session->seed + TIMED_SEEDS;
    struct burst burst = next_burst(runner, count, true);
    if (!session->primed && !prepare(runner, &burst))
        return false;
    gather(runner);
    if (runner->crew->priming)
        return true;
    runner->first_cpu = sched_getcpu();
    for (bool more = true; more;) {
        if (!run_burst(runner, &burst, true))
            return false;
        more = (count -= burst.count) > 0;
        burst = next_burst(runner, count, true);
        if (more && !prepare(runner, &burst))
            return false;
    }
    runner->last_cpu = sched_getcpu();
    gather(runner);
    return true;
}

static void *run_thread(void *arg)
{
    struct runner *runner = arg;
    struct crew *crew = runner->crew;
    const bool ok = run_link(runner);
    pthread_mutex_lock(&crew->lock);
    crew->finished++;
    if (!ok && !crew->failure)
        crew->failure = runner->link->err;
    pthread_cond_signal(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

/* Returns at the first failure, since the other threads may never finish. */
static bool run_threads(struct crew *crew, struct runner *runners, struct err *err)
{
    const size_t count = crew->session->count;
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&runners[i].thread, NULL, run_thread, &runners[i]) != 0)
            return fail(err, "cannot start thread %zu of %zu", i + 1, count);
    pthread_mutex_lock(&crew->lock);
    while (crew->finished < count && !crew->failure)
        pthread_cond_wait(&crew->changed, &crew->lock);
    const struct err *failure = crew->failure;
    pthread_mutex_unlock(&crew->lock);
    if (failure) {
        *err = *failure;
        return false;
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(runners[i].thread, NULL);
    return true;
}

static json_t *report(const struct runner *runner)
{
    json_t *timing = json_pack("{sI sI sI sf s[ii]}", "start_ns", (json_int_t)runner->start_ns,
                               "timed_ns", (json_int_t)MAX(runner->timed_ns, 1), "round_trip_ns",
                               (json_int_t)runner->round_trip_ns, "cpu_use",
                               (double)runner->busy_ns / (double)MAX(runner->wall_ns, 1), "cpus",
                               runner->first_cpu, runner->last_cpu);
    if (runner->histogram)
        json_object_set_new(timing, "histogram", histogram_to_json(runner->histogram));
    return timing;
}

/* After a failure, threads may still be running, so nothing of theirs is freed or touched again:
 * the supervisor ends the process. */
bool session_run(struct session *session, json_t *request, json_t *reply, struct err *err)
{
    static struct crew crew = {.lock = PTHREAD_MUTEX_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER};
    static struct runner *runners;
    crew.session = session;
    crew.finished = 0;
    crew.gathered = 0;
    runners = xcalloc(session->count, sizeof *runners);
    session->lingering = false;
    session->seed += session->primed ? 0 : 2 * TIMED_SEEDS;
    crew.priming = strcmp(get_text(request, "phase"), "prime") == 0;
    pthread_barrier_init(&crew.barrier, NULL, (unsigned)MAX(session->count, 1));
    json_incref(request);
    for (size_t i = 0; i < session->count; i++) {
        const json_t *order = json_array_get(json_object_get(request, "links"), i);
        runners[i] = (struct runner){
            .crew = &crew,
            .link = session->links[i],
            .order = order,
            .seed = session->seed,
            .histogram = get_int(order, "chunk") ? xcalloc(1, sizeof(struct histogram)) : NULL};
    }
    if (session->count == 1 && !run_link(runners)) {
        *err = *runners->link->err;
        return false;
    }
    if (session->count > 1 && !run_threads(&crew, runners, err))
        return false;

    json_t *timings = json_array();
    json_object_set_new(reply, "links", timings);
    for (size_t i = 0; i < session->count; i++) {
        json_array_append_new(timings, report(&runners[i]));
        free(runners[i].histogram);
    }
    pthread_barrier_destroy(&crew.barrier);
    session->primed = crew.priming;
    free(runners);
    json_decref(request);
    session->lingering = true;
    return true;
}
