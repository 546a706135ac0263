/* What the ports' error counters mean. */
#pragma once

#include "perf/model/model.h"

/* Whether it stands at its maximum, and so counts no more. */
bool counter_is_stuck(const char *name, int64_t value);

/* Adds a fault for each port and cause whose counters rose during the run. */
void counters_check(const struct result *result, struct port_fault_list *faults);

/* A line for each counter that rose. The caller frees the list. */
struct names counters_describe(struct counter_rise_list rises);
