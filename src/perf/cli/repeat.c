#include "perf/cli/repeat.h"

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

static void put_launcher(FILE *out, const struct plan *plan, const struct planned_case *planned)
{
    const struct cluster *cluster = plan->cluster;
    const int *ranks = planned->connections.at->ranks;
    /* Flows that compete need the whole job again. */
    const bool whole = planned->connections.count > 1;
    const size_t count = whole ? cluster->ranks.count : 2;
    g_autoptr(GString) hosts = g_string_new("");
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(hosts, "%s%s", i ? "," : "",
                               host_of(cluster, whole ? (int)i : ranks[i])->name);
    fprintf(out, "mpirun -np %zu", count);
    if (cluster->hosts.count > 1)
        put_option(out, "-H", g_strdup(hosts->str));
    if (planned->threads > 1 && planned->row->test.ends == 2)
        fputs(" --bind-to none", out);
    EACH(variable, host_of(cluster, ranks[0])->env)
        put_option(out, "-x", xformat("%s=%s", variable->name, or_empty(variable->value)));
}

static void put_narrowing(FILE *out, const struct planned_case *planned)
{
    const struct test *test = &planned->row->test;
    const struct path *path = &planned->connections.at->path;
    const enum device_kind kind = path->devices[0] ? path->devices[0]->kind : DEVICE_ANY;
    put_option(out, "--only", glob_escape(test->name));
    if (kind != DEVICE_ANY && path->tl)
        put_option(out, "--set", xformat("tl=%s", path->tl));
    if (path->rail || (kind != DEVICE_ANY && kind != DEVICE_SHM && kind != DEVICE_NUMA))
        put_option(out, "--set", xformat("device=%s", path->names[0]));
    if (test->size.count > 1)
        put_option(out, "--set", xformat("size=%" PRIu64, planned->size));
}

char *repeat_command(const struct options *options, const struct plan *plan,
                     const struct planned_case *planned)
{
    static const enum option_id kept[] = {
        OPTION_SET,      OPTION_DIR,       OPTION_TIMEOUT, OPTION_ENVELOPE, OPTION_LINK_RATE,
        OPTION_A_ENV,    OPTION_B_ENV,     OPTION_A_SET,   OPTION_B_SET,    OPTION_A_WORKER,
        OPTION_B_WORKER, OPTION_TOLERANCE, OPTION_SITE,    OPTION_PORTS};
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
    if (planned->connections.count == 1 && !case_is_within_host(plan, planned) &&
        options->command == COMMAND_RUN)
        fputs(" --pairs neighbours", out);
    if (planned->connections.count > 1 && option_value(options, OPTION_PAIRS))
        put_option(out, "--pairs", xformat("%s", option_value(options, OPTION_PAIRS)));
    put_narrowing(out, planned);
    fclose(out);
    return text;
}
