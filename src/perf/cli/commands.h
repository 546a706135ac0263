/* The commands. Each prints its own errors and returns the exit status. */
#pragma once

#include "perf/cli/options.h"
#include "perf/run/fleet.h"

/* On rank 0 only. */
enum status command_run(const struct options *options, struct fleet *fleet);

enum status command_validate(const struct options *options);
enum status command_list(const struct options *options);
enum status command_devices(const struct options *options);
