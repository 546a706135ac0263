#include "perf/cli/repeat.h"

#include "perf/base/alloc.h"
#include "perf/base/text.h"

#include <inttypes.h>
#include <string.h>

/* Takes over `value`. */
static void put_option(FILE *out, const char *option, char *value)
{
    put_shell_word(out, option);
    put_shell_word(out, value);
    free(value);
}

static void put_words(FILE *out, const json_t *words)
{
    for (size_t i = 0; i < json_array_size(words); i++)
        put_shell_word(out, json_string_value(json_array_get(words, i)));
}

static void put_launcher(FILE *out, const struct plan *plan, const struct planned *planned)
{
    const struct host *first = host_of(plan->cluster, planned->ranks[0]);
    const char *name;
    json_t *value;
    /* Flows that compete need the whole job again. */
    json_auto_t *hosts = json_array();
    for (size_t i = 0; i < (planned->members ? plan->cluster->rank_count : 2); i++)
        json_array_append_new(
            hosts,
            json_string(
                host_of(plan->cluster, planned->members ? (int)i : planned->ranks[i])->name));
    fprintf(out, "mpirun -np %zu", json_array_size(hosts));
    if (plan->cluster->host_count > 1) {
        char *names = join_texts(hosts, SIZE_MAX), *kept = names;
        for (const char *at = names; (*kept = *at); at++)
            kept += *at != ' ';
        put_option(out, "-H", names);
    }
    if (planned->threads > 1 && case_ends(planned) == 2)
        fputs(" --bind-to none", out);
    json_object_foreach(json_object_get(first->fingerprint, "env"), name, value)
        put_option(out, "-x", xformat("%s=%s", name, json_string_value(value)));
}

static void put_narrowing(FILE *out, const struct planned *planned)
{
    const struct test *test = &planned->row->test;
    const json_t *device = planned->path.devices[0];
    put_option(out, "--only", glob_escape(test->name));
    if (json_object_get(device, "kind")) {
        if (json_object_get(device, "tl"))
            put_option(out, "--set", xformat("tl=%s", get_text(device, "tl")));
        if (strcmp(get_text(device, "kind"), "shm") != 0 &&
            planned->row->test.transport != TRANSPORT_memory)
            put_option(out, "--set", xformat("device=%s", get_text(device, "device")));
    }
    if (test->size.count > 1)
        put_option(out, "--set", xformat("size=%" PRIu64, planned->size));
}

json_t *repeat_command(const struct options *options, const struct plan *plan,
                       const struct planned *planned)
{
    static const enum option_id kept[] = {OPTION_SET,      OPTION_DIR,       OPTION_TIMEOUT,
                                          OPTION_ENVELOPE, OPTION_LINK_RATE, OPTION_A_ENV,
                                          OPTION_B_ENV,    OPTION_A_SET,     OPTION_B_SET,
                                          OPTION_A_WORKER, OPTION_B_WORKER,  OPTION_TOLERANCE};
    char *text = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));
    put_launcher(out, plan, planned);
    put_shell_word(out, options->argv[0]);
    if (json_array_size(options->operands) > 0 || options->command == COMMAND_AB)
        put_shell_word(out, command_names[options->command]);
    put_words(out, options->operands);
    put_words(out, options->ucx_words);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        for (size_t j = 0; j < json_array_size(options->values[kept[i]]); j++) {
            fprintf(out, " --%s", option_names[kept[i]]);
            put_shell_word(out, json_string_value(json_array_get(options->values[kept[i]], j)));
        }
    if (planned->members && option_value(options, OPTION_PAIRS))
        put_option(out, "--pairs", xformat("%s", option_value(options, OPTION_PAIRS)));
    put_narrowing(out, planned);
    fclose(out);
    json_t *command = new_text(text);
    free(text);
    return command;
}
