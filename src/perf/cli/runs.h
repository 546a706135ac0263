/* Several stored runs, for `compare` and `calibrate`. */
#pragma once

#include "perf/report/stored.h"

/* The results that some operands name, as a new array of paths. A folder stands for its *.json
 * files. NULL if one is named twice, which would pass for two runs that agree. */
json_t *runs_list(const json_t *operands, size_t first, size_t end, struct err *err);

struct runs_reader {
    /* Returning false, with `err` set, ends the reading. */
    bool (*visit)(void *context, size_t run, json_t *record, struct err *err);
    void *context;
    json_t *header;  /* of the last run; the caller releases it */
    bool incomplete; /* whether any was */
};

bool runs_read(const json_t *paths, struct runs_reader *reader, struct err *err);

/* Numbers cases in `index`, an object, by these members of their records. */
size_t runs_case_number(json_t *index, const json_t *record, const char *const *keys);
