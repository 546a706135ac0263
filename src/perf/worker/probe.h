/* The check before the timed rows: whether a port reaches its partner's, at full MTU and without
 * loss. It uses TCP alone, bound as a row's is, so it meets what a row would meet. */
#pragma once

#include "perf/model/model.h"

/* Serves probes on each port of the request from now on, until the worker ends. */
bool probe_listen(const struct request *request, struct reply *reply, struct err *err);
/* Sends the request's probes, all at once, and says of each what stopped it. */
bool probe_send(const struct request *request, struct reply *reply, struct err *err);
