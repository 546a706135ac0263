/* Watches the error counters of the ports under test. */
#pragma once

#include "perf/run/discover.h"

struct counter_watch {
    const struct cluster *cluster;
    struct device_list *last; /* for each host, its ports under test as they were last read */
    struct names devices;     /* of any host */
    int64_t next_ns;
};

/* Starts from what discovery found. */
struct counter_watch counters_watch(const struct cluster *cluster, const struct result *result);
void counters_free(struct counter_watch *watch);

/* Appends what has risen since the last reading. Unless it is `final`, does nothing so soon after
 * that one that it would slow the run. A final reading fails if some host does not give it. */
bool counters_read(struct counter_watch *watch, struct fleet *fleet, const struct worker_id *worker,
                   bool final, struct counter_rise_list *rises, struct err *err);
