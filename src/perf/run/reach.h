/* The check before the timed rows: whether each interface reaches its partners. */
#pragma once

#include "perf/plan/plan.h"
#include "perf/run/fleet.h"

/* `model` has the worker and the ports to listen on. With `for_loss`, it also looks for lost
 * packets. Appends each fault, of a port where that can be shown, and else of a pair or a rail.
 * The plan need not have been made. */
void reach_check(struct fleet *fleet, const struct plan *plan, struct request model, bool for_loss,
                 struct port_fault_list *faults);
