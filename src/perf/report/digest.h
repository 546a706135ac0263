/* As much of a run as a person will read: some cases in full, and the rest counted. */
#pragma once

#include "perf/model/case.h"

#define DIGEST_MAX 3000

struct digest {
    struct case_result_list troubles; /* the first cases that need explaining */
    struct case_result_list others;   /* the first of the rest, without the skips */
    size_t trouble_count, other_count;
    struct case_result_list regions; /* of files, for a table of size against offset */
    LIST_OF(struct skipped {
        const char *why; /* the path and the reason */
        struct names rows;
    })
    skips;
    GHashTable *skip_numbers;
};

struct digest digest_start(const struct counts *counts);
/* Whether it would keep anything of a case with this verdict. */
bool digest_wants(const struct digest *digest, enum verdict verdict);
void digest_add(struct digest *digest, const struct case_result *c);
void digest_free(struct digest *digest);
