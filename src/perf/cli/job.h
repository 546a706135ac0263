/* What the command line asks for: the rows to run, and the rules to judge them by. */
#pragma once

#include "perf/cli/batch.h"
#include "perf/cli/given.h"

struct job {
    struct selection selection;
    struct spec spec;
    struct rules rules;
    struct batch batch;
    struct names inputs; /* every file that is read, which no output may replace */
};

/* Takes in the options, but loads no spec. Free the job even after a failure. */
bool job_start(struct job *job, const struct options *options, struct err *err);

/* Takes in one more option of KEY=VALUE settings. */
bool job_set(struct job *job, const struct options *options, enum option_id id, struct err *err);

/* Loads the operands, the rows of ucx_perftest's flags, or else the built-in suite. With
 * `envelopes_too`, an operand may be an envelope. */
bool job_load(struct job *job, const struct options *options, bool envelopes_too, struct err *err);

void job_free(struct job *job);
