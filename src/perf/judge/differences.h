/* What sets hosts, or two runs, apart. */
#pragma once

#include "perf/base/json.h"

/* What should be the same on like hosts, from one's fingerprint, as a new object of texts. */
json_t *host_traits(const json_t *fingerprint);

/* The rest take objects of fingerprints by host, as in a result's "hosts", and return a new array
 * of texts. This one says where some hosts differ from most. */
json_t *differences_among(const json_t *hosts);

/* Where side B differs from side A. Hosts are matched by name or, failing that, by their order. */
json_t *differences_between(const json_t *a, const json_t *b);

/* The error counters of ports that rose from `before` to `after`. */
json_t *counters_risen(const json_t *before, const json_t *after);
