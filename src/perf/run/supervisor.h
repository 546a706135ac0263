/* A rank's hold on its workers: it passes a request on, keeps the deadline, and answers exactly
 * once, whatever becomes of the worker.
 *
 * A request has a "phase", a "timeout_ns" and a "worker". That says which "slot" serves it, with
 * which "path" and "env", in which "generation"; when any of them changes, a new process starts.
 * A reply that failed has an "error" and a "weight". */
#pragma once

#include "perf/run/child.h"

#define WORKER_SLOTS 2

/* One failure brings on others. The heaviest is the cause. */
enum weight { WEIGHT_CANCELLED, WEIGHT_TIMEOUT, WEIGHT_REPORTED, WEIGHT_GONE };

struct supervisor {
    struct child children[WORKER_SLOTS];
    json_t *identities[WORKER_SLOTS];
    struct child *busy; /* the one that owes a reply */
    json_t *ready;      /* a reply that needed no worker */
    char phase[16];
    int64_t deadline_ns;
    bool cancelled;
};

/* Phase "stop" ends the slot's worker. Phase "cancel" has no reply of its own: it hastens the one
 * that is owed. */
void supervisor_submit(struct supervisor *supervisor, const json_t *request);

/* Sleeps for at most `wait_ns`. Returns the reply, a new reference, or NULL if there is none yet.
 */
json_t *supervisor_poll(struct supervisor *supervisor, int64_t wait_ns);

void supervisor_end(struct supervisor *supervisor);

json_t *failure_reply(enum weight weight, const char *text);
