/* A record's parts as people read them, for every report that is a table. */
#pragma once

#include "perf/judge/verdict.h"

struct cell {
    char text[256];
};

enum column {
    COLUMN_NAME,
    COLUMN_PATH,
    COLUMN_RANKS,
    COLUMN_SIZE,
    COLUMN_VALUE,
    COLUMN_FIRST,
    COLUMN_SECOND,
    COLUMN_COUNT
};

struct cells {
    struct cell at[COLUMN_COUNT];
};

/* A comparison's last columns differ from those of a plain run. */
bool is_comparison(const json_t *header);
struct cells heading_cells(bool comparison);
struct cells record_cells(const json_t *record, bool comparison);
/* The same for one of a result's "groups". */
struct cells group_heading_cells(void);
struct cells group_cells(const json_t *group);

struct cell path_cell(const json_t *record);
struct cell figure_cell(const json_t *value, const json_t *record);

/* Name, path, size and ranks, which tell a case from the others of its run. The caller frees it. */
char *case_title(const json_t *record);
/* The kind of part and its name. The caller frees it. */
char *suspect_title(const json_t *suspect);
/* Such as "45 pass, 32 skip", and whether the run is incomplete. The caller frees it. */
char *counts_text(const json_t *result);

/* The members of a result that are lists of sentences, with their headings. Ends with a NULL key.
 */
extern const struct remark {
    const char *key, *title;
} remarks[];
