#include "perf/run/supervisor.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#define LEAVE_NS (200 * MS)
/* Long enough to learn that our own worker died too, which would be the better reason. */
#define CANCEL_NS (50 * MS)

json_t *failure_reply(enum weight weight, const char *text)
{
    return json_pack("{so si}", "error", new_text(text), "weight", weight);
}

static bool provide_worker(struct supervisor *supervisor, size_t slot, json_t *identity,
                           struct err *err)
{
    struct child *child = &supervisor->children[slot];
    if (child->pid && json_equal(identity, supervisor->identities[slot]))
        return true;
    child_stop(child, LEAVE_NS);
    json_decref(supervisor->identities[slot]);
    supervisor->identities[slot] = json_incref(identity);
    return child_start(child, get_text(identity, "path"), json_object_get(identity, "env"), err);
}

void supervisor_submit(struct supervisor *supervisor, const json_t *request)
{
    const char *phase = get_text(request, "phase");
    json_t *identity = json_object_get(request, "worker");
    const size_t slot = (size_t)get_int(identity, "slot") % WORKER_SLOTS;
    if (strcmp(phase, "cancel") == 0) {
        supervisor->cancelled = supervisor->deadline_ns > now_ns() + CANCEL_NS;
        supervisor->deadline_ns = MIN(supervisor->deadline_ns, now_ns() + CANCEL_NS);
        return;
    }
    struct err err;
    snprintf(supervisor->phase, sizeof supervisor->phase, "%s", phase);
    supervisor->deadline_ns = now_ns() + get_int(request, "timeout_ns");
    supervisor->cancelled = false;
    if (strcmp(phase, "stop") == 0) {
        child_stop(&supervisor->children[slot], 0);
        supervisor->ready = json_object();
    } else if (provide_worker(supervisor, slot, identity, &err)) {
        supervisor->busy = &supervisor->children[slot];
        channel_send(&supervisor->busy->channel, request);
    } else {
        supervisor->ready = failure_reply(WEIGHT_GONE, err.text);
    }
}

static json_t *report_death(struct child *child, const char *phase)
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
    return failure_reply(WEIGHT_GONE, err.text);
}

static json_t *report_timeout(struct child *child, const char *phase, bool cancelled)
{
    struct err err;
    const bool stopped = child_is_stopped(child);
    err_set(&err, "timeout during %s: %s", phase,
            stopped ? "the worker was stopped" : "it hung, or needs a longer --timeout");
    child_take_log(child, &err);
    child_stop(child, 0);
    return failure_reply(stopped     ? WEIGHT_GONE
                         : cancelled ? WEIGHT_CANCELLED
                                     : WEIGHT_TIMEOUT,
                         err.text);
}

static json_t *annotate(struct child *child, json_t *reply)
{
    struct err err;
    const bool failed = json_object_get(reply, "error");
    err_set(&err, "%s", get_text(reply, "error"));
    child_take_log(child, failed && !get_flag(reply, "unable") ? &err : NULL);
    if (failed) {
        json_object_set_new(reply, "error", new_text(err.text));
        json_object_set_new(reply, "weight", json_integer(WEIGHT_REPORTED));
    }
    return reply;
}

json_t *supervisor_poll(struct supervisor *supervisor, int64_t wait_ns)
{
    struct child *child = supervisor->busy;
    json_t *reply = supervisor->ready;
    supervisor->ready = NULL;
    if (!child) {
        if (!reply)
            sleep_ns(wait_ns);
        return reply;
    }
    reply = channel_receive(&child->channel, MIN(wait_ns, supervisor->deadline_ns - now_ns()));
    if (reply)
        reply = annotate(child, reply);
    else if (child->channel.broken)
        reply = report_death(child, supervisor->phase);
    else if (now_ns() >= supervisor->deadline_ns)
        reply = report_timeout(child, supervisor->phase, supervisor->cancelled);
    if (reply)
        supervisor->busy = NULL;
    return reply;
}

void supervisor_end(struct supervisor *supervisor)
{
    for (size_t slot = 0; slot < WORKER_SLOTS; slot++) {
        struct child *child = &supervisor->children[slot];
        child_stop(child, child == supervisor->busy ? 0 : LEAVE_NS);
        json_decref(supervisor->identities[slot]);
    }
    json_decref(supervisor->ready);
    *supervisor = (struct supervisor){0};
}
