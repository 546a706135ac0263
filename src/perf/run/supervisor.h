/* A rank's hold on its workers: it passes a request on, keeps the deadline, and answers exactly
 * once, whatever becomes of the worker. */
#pragma once

#include "perf/base/clock.h"
#include "perf/run/child.h"

#define WORKER_SLOTS 2

struct supervisor {
    struct child children[WORKER_SLOTS];
    struct worker_id identities[WORKER_SLOTS];
    struct child *busy; /* the one that owes a reply */
    struct reply ready; /* one that needed no worker */
    bool is_ready;
    enum phase phase;
    struct awake_clock clock;
    int64_t deadline_ns;
    bool cancelled;
};

void supervisor_submit(struct supervisor *supervisor, const struct request *request);

/* Sleeps for at most `wait_ns`. Fills an empty `reply`, or returns false if there is none yet. */
bool supervisor_poll(struct supervisor *supervisor, struct reply *reply, int64_t wait_ns);

void supervisor_end(struct supervisor *supervisor);
