/* The commands. Each prints its own errors and returns the exit status. */
#pragma once

#include "perf/cli/options.h"
#include "perf/run/fleet.h"

/* `run` and `ab`, on rank 0 only. */
enum status command_run(const struct options *options, struct fleet *fleet);

enum status command_validate(const struct options *options);
enum status command_list(const struct options *options);
enum status command_devices(const struct options *options);

enum status command_check(const struct options *options);
enum status command_report(const struct options *options);
enum status command_compare(const struct options *options);
enum status command_calibrate(const struct options *options);
