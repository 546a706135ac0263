/* The --json file. While a run lasts, FILE.journal holds the header and then each finished case, a
 * line each, and FILE says that the run is incomplete. The end of the run turns one into the other.
 */
#pragma once

#include "perf/base/err.h"
#include "perf/base/json.h"

#include <stdio.h>

struct journal {
    const char *path;
    char *journal_path;
    FILE *file; /* NULL when no result is wanted */
};

/* `summary` is what FILE says until journal_finish(). */
bool journal_open(struct journal *journal, const char *path, const json_t *header,
                  const json_t *summary, struct err *err);
bool journal_append(struct journal *journal, const json_t *record, struct err *err);

/* On failure the journal stays, so that no case is lost. */
bool journal_finish(struct journal *journal, const json_t *header, const json_t *summary,
                    struct err *err);
