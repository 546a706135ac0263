/* JSON messages, one to a line, over the socket between a supervisor and its worker. Each side
 * sends one message and then waits for the other's. */
#pragma once

#include "perf/base/json.h"

/* Changes whenever a supervisor and a worker of different builds would misread each other. */
#define PROTOCOL_VERSION 1
/* Where the worker finds its end of the socket. */
#define WORKER_FD 3
/* A file to which it adds the name of each shared-memory file that it makes, with its NUL. */
#define SEGMENTS_FD 4

struct channel {
    int fd;
    bool broken; /* the other side left, or sent something that is no message */
    char *buffer;
    size_t filled;
};

bool channel_send(struct channel *channel, const json_t *message);

/* Returns a new reference, or NULL if no whole message came within `wait_ns`. */
json_t *channel_receive(struct channel *channel, int64_t wait_ns);

void channel_close(struct channel *channel);
