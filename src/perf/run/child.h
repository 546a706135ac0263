/* One worker process. */
#pragma once

#include "perf/base/channel.h"
#include "perf/model/model.h"

#include <sys/types.h>

struct child {
    pid_t pid; /* 0 when there is none */
    struct channel channel;
    time_t started;
    int segments_fd;
    int log_fd; /* takes its stdout and stderr, where UCX logs */
};

/* `path` may be "" for the worker beside this program. `env` holds additions. */
bool child_start(struct child *child, const char *path, struct setting_list env, struct err *err);

/* Hangs up, gives the worker `grace_ns` to leave, and then kills it. Returns its wait status, or -1
 * if even that did not end it in time. */
int child_stop(struct child *child, int64_t grace_ns);

bool child_is_stopped(const struct child *child);

/* Takes what the worker has logged. If that holds a complaint, appends the first to `err`. */
void child_take_log(struct child *child, struct err *err);
