/* Runs suspects again, alone and against good partners, until blame has nothing left to ask. */
#pragma once

#include "perf/judge/blame.h"
#include "perf/run/schedule.h"

/* Adds each retest to the census and to `records`, an array. It changes no case's verdict. Returns
 * false if the run broke off. */
bool retest_suspects(const struct schedule *schedule, struct census *census,
                     const struct topology *topology, json_t *records);
