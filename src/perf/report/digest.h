/* As much of a run as a person will read: some cases in full, and the rest counted. */
#pragma once

#include "perf/base/json.h"

#define DIGEST_MAX 3000

struct digest {
    json_t *troubles; /* the first records that need explaining */
    json_t *others;   /* the first of the rest, without the skips */
    size_t trouble_count, other_count;
    json_t *skips;   /* row names by path and reason */
    json_t *regions; /* the records of file regions, for a table of size against offset */
};

void digest_start(struct digest *digest);
void digest_add(struct digest *digest, json_t *record);
void digest_free(struct digest *digest);
