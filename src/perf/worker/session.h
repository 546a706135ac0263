/* The links that a worker holds for one round, and the requests that drive them. Each link has a
 * thread and a CPU. Each function takes a request and adds its answer to `reply`. */
#pragma once

#include "loop/backend.h"

struct session {
    json_t *request; /* the one that opened it, from which the test and the links borrow */
    struct test test;
    const struct backend *backend;
    struct link **links;
    struct err *errs;
    size_t count;
    uint64_t seed;
    bool primed;    /* the next run has been warmed up, and its first burst prepared */
    bool lingering; /* the peer may still need us to make progress */
};

bool session_discover(struct session *session, json_t *request, json_t *reply, struct err *err);
bool session_open(struct session *session, json_t *request, json_t *reply, struct err *err);
bool session_connect(struct session *session, json_t *request, json_t *reply, struct err *err);
/* Also serves "prime", which does all of a run that comes before its clock starts. */
bool session_run(struct session *session, json_t *request, json_t *reply, struct err *err);
/* Ends the lingering. Both ends do this before either closes, or one would see the other vanish. */
bool session_rest(struct session *session, json_t *request, json_t *reply, struct err *err);
bool session_close(struct session *session, json_t *request, json_t *reply, struct err *err);

void session_idle(struct session *session);
