/* Reads a stored result, or the journal of a run that never ended, one case at a time. */
#pragma once

#include "perf/base/err.h"
#include "perf/base/json.h"

#define RESULT_VERSION 1
#define RESULT_TOOL "perftest"

struct stored {
    char *path;     /* of the file that is really read */
    json_t *header; /* every member but "results" */
    bool failed;    /* a case was unreadable */
    size_t count;   /* cases read so far */

    const char *bytes;
    size_t size, next, released;
    bool journal;
};

/* Refuses a truncated, foreign or newer file by name. Close it even after a failure. */
bool stored_open(struct stored *stored, const char *path, struct err *err);
/* The same for bytes that stay the caller's. */
bool stored_open_bytes(struct stored *stored, const char *name, const char *bytes, size_t size,
                       struct err *err);

/* Returns a new reference; NULL at the end, or with `failed` and `err` set. */
json_t *stored_next(struct stored *stored, struct err *err);

/* The member of a record that the later stages could not make sense of, or NULL. */
const char *stored_flaw(const json_t *record);

/* After the last case: whether the run ended, and all its cases were there. */
bool stored_is_complete(const struct stored *stored);

void stored_close(struct stored *stored);

/* That of the case's first host, or NULL. */
const json_t *stored_fingerprint(const struct stored *stored, const json_t *record);
