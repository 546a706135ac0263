/* The command line. */
#pragma once

#include "perf/judge/verdict.h"

#include <stdio.h>

enum command {
    COMMAND_RUN,
    COMMAND_VALIDATE,
    COMMAND_LIST,
    COMMAND_DEVICES,
    COMMAND_KEYS,
    COMMAND_HELP,
    COMMAND_VERSION,
};

enum option_id {
#define OPTION(id, ...) OPTION_##id,
#include "perf/cli/options.def"
#undef OPTION
    OPTION_COUNT
};

struct options {
    enum command command;
    const char *program;
    json_t *operands;             /* an array of texts, like each of the next two */
    json_t *values[OPTION_COUNT]; /* every use, in order; "" for an option without an argument */
    json_t *ucx_words;            /* ucx_perftest's flags and their arguments */
};

/* Sets the command even when it fails, as far as that is known. Free the options either way. */
bool options_parse(struct options *options, int argc, char **argv, struct err *err);
void options_free(struct options *options);

/* The last value of an option, or NULL. */
const char *option_value(const struct options *options, enum option_id id);
const char *option_name(enum option_id id);

void options_help(FILE *out);

/* Prints the error, once, and returns `status`. */
enum status complain(const struct err *err, enum status status);
