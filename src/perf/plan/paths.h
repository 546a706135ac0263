/* The ways in which a row can run between two hosts. */
#pragma once

#include "perf/plan/cluster.h"

struct path {
    const json_t *devices[2]; /* as discovered; NULL for a transport without any */
    const char *addresses[2]; /* for IP, as "address/prefix" */
    const char *obstacle;     /* why the row cannot run here, or NULL */
    bool fatal;               /* the obstacle makes an error, not a skip */
};

struct paths {
    struct path *at;
    size_t count;
};

/* Finds at least one path, if only one with an obstacle. What the paths point to, besides the
 * hosts' devices, is kept in `store`, a JSON object. */
struct paths paths_find(const struct test *test, const struct host *const hosts[2], json_t *store);

/* One path, with `problem` as its fatal obstacle, or with none. */
struct paths paths_blocked(const char *problem);

/* Whether the row insists on what it runs on, so that being unable is an error and not a skip. */
bool path_is_named(const struct test *test);

/* What a worker needs in order to open one end, as a new object. */
json_t *path_end(const struct path *path, int side);
