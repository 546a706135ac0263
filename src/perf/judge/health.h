/* What is wrong with ports, whatever their speed: from the hosts' inventory, the rules, the check
 * before the timed rows, and the error counters. */
#pragma once

#include "perf/model/model.h"

/* The caller clears the list. */
struct port_fault_list health_faults(const struct result *result);

/* A bare --link-rate is one contract for all rails. Fails if they are made for unlike rates. */
bool check_contract_is_clear(const struct result *result, struct err *err);
