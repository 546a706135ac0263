/* From a result's stored cases to its verdict and its reports. Every command ends here. */
#pragma once

#include "perf/report/reports.h"

/* Prints its own errors, and returns the exit status. `result` is the header of `cases`, or else
 * they are the caller's own journal of cases that it has judged by the same rules. Unless
 * `judging`, the stored verdicts stand, and the status says only whether the reports were made. */
enum status review(struct result *result, struct stored *cases, struct reports *reports,
                   bool judging);
