/* A run's cases on their way to the outputs: the header and then each finished case, a line each.
 * Beside a --json file it is FILE.journal, which outlives a crash. */
#pragma once

#include "perf/report/output.h"

struct journal {
    FILE *file;
    char *path;            /* NULL for one without a name */
    struct output pending; /* until it is published */
    int old_fd;            /* locks the journal that this one is to replace */
};

/* With a NULL `result`, the journal has no name. Otherwise an earlier journal stays as it is until
 * journal_publish(), so that a resumed run can copy it first. */
bool journal_open(struct journal *journal, const char *result, const json_t *header,
                  struct err *err);
bool journal_publish(struct journal *journal, struct err *err);

/* A published journal has each case on disk before this returns. */
bool journal_append(struct journal *journal, const json_t *record, struct err *err);

/* Goes back to the first case. Then journal_next() gives each line's length, and 0 at the end or at
 * a torn line; `line` and `room` are as for getline(). */
void journal_rewind(struct journal *journal);
size_t journal_next(struct journal *journal, char **line, size_t *room);

/* Keeps the file unless its cases are safe elsewhere. */
void journal_close(struct journal *journal, bool stored);
