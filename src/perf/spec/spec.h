/* Specs: the rows of one or more files, narrowed by --only and --skip, and changed by --set. */
#pragma once

#include "perf/base/list.h"
#include "perf/spec/document.h"
#include "perf/spec/test.h"

#define ROWS_MAX 20000

struct row {
    struct test test;
    json_t *settings; /* what the test was parsed from */
    char *origin;     /* file and line */
    char *limit_origin;
    size_t number; /* its place in the spec */
    char *problem; /* of a batch's combination that cannot run, which costs only its own case */
};

/* What the command line says about rows. */
struct selection {
    json_t *only; /* globs of names; when empty, every row */
    json_t *set;  /* settings for every row whose transport has the key */
    json_t *skip; /* globs of names to leave out */
};

/* A file is for the rows of the spec that names it, and of those that this one includes. */
struct spec_envelope {
    const char *path;
    size_t first_row, end_row;
};

struct spec {
    struct row *rows;
    size_t count;
    struct names left_out;                        /* the rows that were not selected */
    const char *pairs;                            /* what --pairs is by default, or nullptr */
    struct names envelopes;                       /* shipped ones that apply where no other does */
    LIST_OF(struct spec_envelope) envelope_files; /* the site's own, which come after --envelope */
    struct names included;                        /* files */
};

/* Adds KEY=VALUE, or env.NAME=VALUE, to `set`. */
bool settings_assign(json_t *set, const char *assignment, struct err *err);

/* Adds the selected rows of an open document, which it closes. The others must be valid too. */
bool spec_read(struct spec *spec, struct document *doc, const struct selection *selection,
               struct err *err);

/* Adds a row that is not from YAML, if it is selected. */
bool spec_add(struct spec *spec, const char *origin, json_t *settings,
              const struct selection *selection, struct err *err);

/* After the last row: refuses a glob or a setting that touched no row, and rows that a report
 * could not tell apart. */
bool spec_finish(const struct spec *spec, const struct selection *selection, struct err *err);

void spec_free(struct spec *spec);
