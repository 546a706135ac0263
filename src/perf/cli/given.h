/* The rules, inputs and outputs that the options of any command name. */
#pragma once

#include "perf/cli/options.h"
#include "perf/report/reports.h"

/* Replaces those of the rules that the command line speaks of. */
bool rules_take_options(struct rules *rules, const struct options *options, struct err *err);

/* For `compare` and `history`: makes the rules of the newest run those of a comparison on this day.
 * They keep its tolerances and known failures, unless --envelope gives others. */
bool rules_for_comparing(struct rules *rules, const struct options *options, struct err *err);

/* Adds files, or those of envelopes, which no output may replace. */
void add_inputs(struct names *inputs, const json_t *paths);
void add_envelope_inputs(struct names *inputs, const struct rules *rules);

/* The files that the command line names as inputs. The caller frees the list. */
struct names named_inputs(const struct options *options);
/* The outputs that it names. */
struct reports named_outputs(const struct options *options);
