#include "perf/run/supervisor.h"

#include <string.h>
#include <sys/wait.h>

#define LEAVE_NS (200 * MS)
/* Long enough to learn that our own worker died too, which would be the better reason. */
#define CANCEL_NS (50 * MS)

static struct reply failure(enum weight weight, const char *text)
{
    return (struct reply){g_strdup(text), .weight = weight};
}

static bool provide_worker(struct supervisor *supervisor, size_t slot,
                           const struct worker_id *identity, struct err *err)
{
    struct child *child = &supervisor->children[slot];
    if (child->pid && record_equal(worker_id_record(), identity, &supervisor->identities[slot]))
        return true;
    child_stop(child, LEAVE_NS);
    worker_id_clear(&supervisor->identities[slot]);
    record_copy(worker_id_record(), &supervisor->identities[slot], identity);
    return child_start(child, or_empty(identity->path), identity->env, err);
}

void supervisor_submit(struct supervisor *supervisor, const struct request *request)
{
    const size_t slot = (size_t)request->worker.slot % WORKER_SLOTS;
    const int64_t now = awake_ns(&supervisor->clock, now_ns());
    if (request->phase == PHASE_CANCEL) {
        supervisor->cancelled = supervisor->deadline_ns > now + CANCEL_NS;
        supervisor->deadline_ns = MIN(supervisor->deadline_ns, now + CANCEL_NS);
        return;
    }
    struct err err;
    supervisor->phase = request->phase;
    supervisor->deadline_ns = now + request->timeout_ns;
    supervisor->cancelled = false;
    supervisor->is_ready = true;
    if (request->phase == PHASE_PING) {
        supervisor->ready.clock_ns = now_ns();
    } else if (request->phase == PHASE_STOP) {
        child_stop(&supervisor->children[slot], 0);
    } else if (provide_worker(supervisor, slot, &request->worker, &err)) {
        supervisor->is_ready = false;
        supervisor->busy = &supervisor->children[slot];
        channel_send(&supervisor->busy->channel, request_record(), request);
    } else {
        supervisor->ready = failure(WEIGHT_GONE, err.text);
    }
}

static struct reply report_death(struct child *child, const char *phase)
{
    struct err log = {0}, err;
    child_take_log(child, &log);
    const int status = child_stop(child, LEAVE_NS);
    if (status >= 0 && WIFEXITED(status))
        err_set(&err, "the worker exited with status %d during %s%s", WEXITSTATUS(status), phase,
                log.text);
    else
        err_set(&err, "the worker died during %s: %s%s", phase,
                status < 0 ? "it hung up" : strsignal(WTERMSIG(status)), log.text);
    return failure(WEIGHT_GONE, err.text);
}

static struct reply report_timeout(struct child *child, const char *phase, bool cancelled)
{
    struct err err;
    const bool stopped = child_is_stopped(child);
    err_set(&err, "timeout during %s: %s", phase,
            stopped ? "the worker was stopped" : "it hung, or needs a longer --timeout");
    child_take_log(child, &err);
    child_stop(child, 0);
    return failure(stopped ? WEIGHT_GONE : cancelled ? WEIGHT_CANCELLED : WEIGHT_TIMEOUT, err.text);
}

static void annotate(struct child *child, struct reply *reply)
{
    struct err err;
    err_set(&err, "%s", or_empty(reply->error));
    child_take_log(child, reply->error && !reply->unable ? &err : NULL);
    if (reply->error) {
        free(reply->error);
        reply->error = g_strdup(err.text);
        reply->weight = WEIGHT_REPORTED;
    }
}

bool supervisor_poll(struct supervisor *supervisor, struct reply *reply, int64_t wait_ns)
{
    struct child *child = supervisor->busy;
    const char *phase = phase_names[supervisor->phase];
    if (supervisor->is_ready) {
        *reply = supervisor->ready;
        supervisor->ready = (struct reply){0};
        supervisor->is_ready = false;
        return true;
    }
    if (!child) {
        sleep_ns(wait_ns);
        return false;
    }
    const int64_t left_ns = supervisor->deadline_ns - awake_ns(&supervisor->clock, now_ns());
    if (channel_receive(&child->channel, reply_record(), reply, MIN(wait_ns, left_ns)))
        annotate(child, reply);
    else if (child->channel.broken)
        *reply = report_death(child, phase);
    else if (awake_ns(&supervisor->clock, now_ns()) >= supervisor->deadline_ns)
        *reply = report_timeout(child, phase, supervisor->cancelled);
    else
        return false;
    supervisor->busy = NULL;
    return true;
}

void supervisor_end(struct supervisor *supervisor)
{
    for (size_t slot = 0; slot < WORKER_SLOTS; slot++) {
        struct child *child = &supervisor->children[slot];
        child_stop(child, child == supervisor->busy ? 0 : LEAVE_NS);
        worker_id_clear(&supervisor->identities[slot]);
    }
    reply_clear(&supervisor->ready);
    *supervisor = (struct supervisor){0};
}
