/* Runs suspects again, alone and against good partners, until blame has nothing left to ask. */
#pragma once

#include "perf/run/schedule.h"

/* The schedule's `finished` must add each retest to the result that its judge reads. Returns false
 * if the run broke off. */
bool retest_suspects(struct schedule *schedule);
