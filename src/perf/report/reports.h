/* Where every command that has results sends them: to stdout and to each output file. */
#pragma once

#include "perf/judge/blame.h"
#include "perf/report/formats.h"
#include "perf/report/journal.h"
#include "perf/report/table.h"

/* Start from zeroes, and set the members above the gap. */
struct reports {
    const char *paths[FORMAT_COUNT]; /* NULL for those that are not wanted */
    json_t *result;                  /* the header, which the summary joins; ours to release */
    bool silent;                     /* nothing goes to stdout */
    bool running; /* the cases are being measured, so a crash must not lose them */
    bool blames;  /* reports_blame() will be called */

    struct tally tally;
    struct census census;
    struct digest digest;
    struct table table;
    struct journal journal;
    FILE *bodies[FORMAT_COUNT]; /* what each format has made of the cases so far */
    json_t *amendments;         /* why each outlier fails, by its number in the run */
};

/* Refuses outputs that would replace one of `inputs`, an array of paths, or each other. */
bool reports_check(const struct reports *reports, const json_t *inputs, struct err *err);

bool reports_open(struct reports *reports, struct err *err);
/* Before the first case is measured: makes every output say that the run is incomplete. */
bool reports_publish(struct reports *reports, struct err *err);
bool reports_add(struct reports *reports, json_t *record, struct err *err);

/* After the last case: names the suspects, and fails the outliers that they explain. */
void reports_blame(struct reports *reports, const struct topology *topology, enum trust trust);

/* Writes the files, and then the end of the table. `tally.incomplete` must be right by now. */
bool reports_finish(struct reports *reports, struct err *err);

/* Takes over `text`, a string. */
void reports_note(struct reports *reports, json_t *text);

void reports_free(struct reports *reports);
