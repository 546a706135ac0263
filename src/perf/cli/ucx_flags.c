#include "perf/cli/ucx_flags.h"

#include "perf/base/alloc.h"
#include "perf/base/text.h"
#include "perf/spec/fields.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

#define NO_KEY KEY_COUNT
#define EVERY_OP UINT32_MAX
/* -D is two settings, and a set keeps each: "D" for UCT, and this one for UCP. */
#define DATATYPES "D ucp"

/* As in ucx_perftest, a flag does nothing in a test that it is not for, so that batches can cross.
 */
static const struct flag {
    const char *letter;
    const char *argument; /* NULL if it takes none */
    enum key key;
    unsigned ops;
    const char *help;
} flags_known[] = {
    {"t", "TEST", NO_KEY, 0, "the test, such as am_lat, put_bw or tag_bw"},
    {"s", "SIZE[:COUNT],...", KEY_iov, EVERY_OP, "the segments of one message (8)"},
    {"n", "COUNT", KEY_iterations, EVERY_OP, "iterations (1,000,000)"},
    {"w", "COUNT", KEY_warmup, EVERY_OP, "warm-up iterations"},
    {"O", "COUNT", KEY_window, EVERY_OP, "operations in progress at once"},
    {"i", "SIZE", KEY_stride, EVERY_OP, "from one segment's start to the next"},
    {"m", "TYPE[,TYPE]", KEY_memory, EVERY_OP, "memory type"},
    {"c", "CPUS", KEY_cpus, EVERY_OP, "the CPUs that both ends choose from"},
    {"R", "RANK", KEY_percentile, EVERY_OP, "the percentile to report (50)"},
    {"x", "TL", KEY_tl, EVERY_OP, "UCX transport"},
    {"d", "DEVICE", KEY_device, EVERY_OP, "device"},
    {"D", "LAYOUT[,LAYOUT]", NO_KEY, 0, "short, shortiov, bcopy or zcopy; contig or iov"},
    {"H", "SIZE", KEY_header, BIT(OP_AM), "active message header"},
    {"W", "COUNT", KEY_credits, BIT(OP_AM), "flow control window of am_bw"},
    {"T", "COUNT", KEY_threads, EVERY_OP, "threads"},
    {"M", "MODE", KEY_thread_mode, EVERY_OP, "single, serialized or multi"},
    {"C", NULL, KEY_wildcard, BIT(OP_TAG), "wildcard tag"},
    {"U", NULL, KEY_unexpected, BIT(OP_TAG), "unexpected tag"},
    {"r", "MODE", NO_KEY, 0, "recv or recv_data, for streams"},
    {"E", "MODE", KEY_wait, EVERY_OP, "poll or sleep"},
    {"I", NULL, KEY_wakeup, EVERY_OP, "enable the wakeup feature"},
    {"e", NULL, KEY_error_handling, EVERY_OP, "peer error handling"},
    {"z", NULL, KEY_registered, EVERY_OP, "pass a memory handle"},
    {"b", "FILE", NO_KEY, 0, "a batch file; several form a cross product"},
    {"l", NULL, NO_KEY, 0, "without a launcher, start both ends on this host"},
    {"v", NULL, NO_KEY, 0, "print CSV"},
    {"f", NULL, NO_KEY, 0, "accepted: only final figures are ever printed"},
    {"N", NULL, NO_KEY, 0, "accepted: figures carry units in place of separators"},
    {"X", NULL, NO_KEY, 0, "accepted: the path that was used is always shown"},
    {"q", NULL, NO_KEY, 0, "accepted: errors are always shown"},
    {"A", "thread_spinlock", NO_KEY, 0, "accepted: the only mode of asynchronous progress"},
    {"p", "PORT", NO_KEY, 0, "accepted: the ends meet through MPI"},
    {"6", NULL, NO_KEY, 0, "likewise"},
    {"P", "0|1", NO_KEY, 0, "likewise"},
    {"K", "PORT", NO_KEY, 0, "likewise"},
};

static const struct ucx_test {
    const char *name;
    enum transport transport;
    enum op op;
    enum metric metric;
    const char *window;
} tests[] = {
#define UCT(name, op, metric, window)                                                              \
    {                                                                                              \
        name, TRANSPORT_uct, OP_##op, METRIC_##metric, #window                                     \
    }
#define UCP(name, op, metric, window)                                                              \
    {                                                                                              \
        name, TRANSPORT_ucp, OP_##op, METRIC_##metric, #window                                     \
    }
    UCT("am_lat", AM, LATENCY, 1),
    UCT("put_lat", PUT, LATENCY, 1),
    UCT("add_lat", ADD, LATENCY, 1),
    UCT("get", GET, LATENCY, 1),
    UCT("fadd", FADD, LATENCY, 1),
    UCT("swap", SWAP, LATENCY, 1),
    UCT("cswap", CSWAP, LATENCY, 1),
    UCT("am_bw", AM, BANDWIDTH, 1),
    UCT("put_bw", PUT, BANDWIDTH, 32),
    UCT("get_bw", GET, BANDWIDTH, 32),
    UCT("add_mr", ADD, RATE, 1),
    UCP("tag_lat", TAG, LATENCY, 1),
    UCP("tag_bw", TAG, BANDWIDTH, 32),
    UCP("tag_sync_lat", TAG, LATENCY, 1),
    UCP("tag_sync_bw", TAG, BANDWIDTH, 32),
    UCP("ucp_put_lat", PUT, LATENCY, 1),
    UCP("ucp_put_bw", PUT, BANDWIDTH, 32),
    UCP("ucp_get", GET, LATENCY, 1),
    UCP("ucp_add", ADD, RATE, 1),
    UCP("ucp_fadd", FADD, LATENCY, 1),
    UCP("ucp_swap", SWAP, LATENCY, 1),
    UCP("ucp_cswap", CSWAP, LATENCY, 1),
    UCP("stream_lat", STREAM, LATENCY, 1),
    UCP("stream_bw", STREAM, BANDWIDTH, 1),
    UCP("ucp_am_lat", AM, LATENCY, 1),
    UCP("ucp_am_bw", AM, BANDWIDTH, 32),
};

static const struct flag *find_flag(char letter)
{
    for (size_t i = 0; i < COUNT_OF(flags_known); i++)
        if (*flags_known[i].letter == letter)
            return &flags_known[i];
    return NULL;
}

static const struct ucx_test *find_test(const char *name, struct err *err)
{
    const char *names[COUNT_OF(tests) + 1] = {0};
    unsigned index;
    for (size_t i = 0; i < COUNT_OF(tests); i++)
        names[i] = tests[i].name;
    return parse_choice(names, "test", name, &index, err) ? &tests[index] : NULL;
}

bool ucx_flag_takes_next(const char *word)
{
    for (const struct flag *flag; (flag = find_flag(*++word));)
        if (flag->argument)
            return !word[1];
    return false;
}

/* Spells "64:2,8" out as "64,64,8". */
static char *spell_sizes(const char *argument, struct err *err)
{
    g_auto(GStrv) items = g_strsplit(argument, ",", 0);
    g_autoptr(GString) sizes = g_string_new("");
    uint64_t total = 0;
    for (char **item = items; *item; item++) {
        char *repeats = *item;
        const char *size = strsep(&repeats, ":");
        uint64_t count = 1, bytes;
        if (strstr(size, "..")) {
            err_set(err, "takes the segments of one message; sweep with a spec or a batch file");
            return NULL;
        }
        if (!parse_size(size, &bytes, err) || (repeats && !parse_count(repeats, &count, err)))
            return NULL;
        if (count == 0 || (total += count) > LIST_MAX) {
            err_set(err, "a message has from 1 to %d segments", LIST_MAX);
            return NULL;
        }
        while (count-- > 0)
            g_string_append_printf(sizes, "%s%s", sizes->len ? "," : "", size);
    }
    return g_strdup(sizes->str);
}

/* One type stands for both ends, so "cuda,cuda" is "cuda". */
static char *fold_memory(const char *argument)
{
    const char *comma = strchr(argument, ',');
    char *sender = g_strndup(argument, strcspn(argument, ","));
    if (!comma || strcasecmp(sender, comma + 1) == 0)
        return sender;
    g_free(sender);
    return g_strdup(argument);
}

static bool store_layouts(json_t *flags, const char *argument, struct err *err)
{
    g_auto(GStrv) names = g_strsplit(argument, ",", 2);
    unsigned sender, receiver = LAYOUT_CONTIG;
    if (!parse_choice(layout_names, "layout", *names ? *names : "", &sender, err) ||
        (names[1] && !parse_choice(layout_names, "layout", names[1], &receiver, err)))
        return false;
    if (names[1] && MIN(sender, receiver) < LAYOUT_CONTIG)
        return fail(err, "a layout for each end is contig or iov");
    json_object_set_new(flags, sender < LAYOUT_CONTIG ? "D" : DATATYPES, json_string(argument));
    return true;
}

static bool check_argument(const struct flag *flag, json_t *value, struct err *err)
{
    static const char *const modes[] = {"recv", "recv_data", NULL};
    const char *text = json_string_value(value);
    struct test scratch;
    unsigned index;
    switch (*flag->letter) {
    case 't': return find_test(text, err) != NULL;
    case 'r': return parse_choice(modes, "mode", text, &index, err);
    case 'A':
        return (*text && list_has("thread,thread_spinlock", text)) ||
               fail(err, "only thread_spinlock is supported");
    case 'O': return strcmp(text, "0") == 0 || field_parse(&scratch, flag->key, value, err);
    default: return flag->key == NO_KEY || field_parse(&scratch, flag->key, value, err);
    }
}

static bool store_argument(json_t *flags, const struct flag *flag, const char *argument,
                           struct err *err)
{
    if (!g_utf8_validate(argument, -1, NULL))
        return fail(err, "the text is not valid UTF-8");
    if (*flag->letter == 'D')
        return store_layouts(flags, argument, err);
    g_autofree char *plain = *flag->letter == 's'   ? spell_sizes(argument, err)
                             : *flag->letter == 'm' ? fold_memory(argument)
                                                    : g_strdup(argument);
    json_auto_t *value = json_string(plain);
    return value && check_argument(flag, value, err) &&
           json_object_set(flags, flag->letter, value) == 0;
}

static bool store_flag(json_t *flags, const struct flag *flag, const char *argument,
                       json_t *batches, struct err *err)
{
    if (!argument)
        return fail(err, "-%s needs a value: %s", flag->letter, flag->argument);
    if (*flag->letter == 'b')
        return batches ? json_array_append_new(batches, json_string_nocheck(argument)) == 0
                       : fail(err, "-b cannot stand in a batch file");
    return store_argument(flags, flag, argument, err) || fail_within(err, "-%s: ", flag->letter);
}

bool ucx_flags_parse(json_t *flags, const json_t *words, json_t *batches, struct err *err)
{
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        if (word[0] != '-' || !word[1])
            return fail(err, "\"%s\" is not a flag", word);
        while (*++word) {
            const struct flag *flag = find_flag(*word);
            if (!flag)
                return fail(err, "the flag -%c is not supported; see `perftest --help`", *word);
            const char *argument = !flag->argument ? "true"
                                   : word[1]       ? word + 1
                                                   : json_string_value(json_array_get(words, ++i));
            if (!store_flag(flags, flag, argument, batches, err))
                return false;
            if (flag->argument)
                break;
        }
    }
    return true;
}

static void set_text(json_t *row, enum key key, const char *text)
{
    json_object_set_new(row, key_names[key], json_string(text));
}

/* A layout that takes one buffer sends the sum of the segments. */
static void join_segments(json_t *row)
{
    struct list sizes;
    struct err unset;
    uint64_t total = 0;
    json_object_del(row, "stride");
    if (!parse_sizes(get_text(row, "iov"), &sizes, &unset) || sizes.count < 2)
        return;
    for (unsigned i = 0; i < sizes.count; i++)
        total += sizes.at[i];
    json_object_set_new(row, "iov", json_sprintf("%" PRIu64, total));
}

static void set_uct_layout(json_t *row, const struct ucx_test *test, const char *layout)
{
    if (*layout || test->op != OP_GET)
        set_text(row, KEY_layout, *layout ? layout : "short");
    if (list_has("short,bcopy", get_text(row, "layout")))
        join_segments(row);
    if (strcasecmp(layout, "zcopy") != 0)
        json_object_del(row, "header");
    else if (test->op == OP_AM && !json_object_get(row, "header"))
        set_text(row, KEY_header, "8");
}

static void set_ucp_layouts(json_t *row, const struct ucx_test *test, const char *layouts)
{
    const bool applies = *layouts && BIT(test->op) & OPS_TWO_SIDED;
    g_auto(GStrv) names = g_strsplit(applies ? layouts : "contig", ",", 2);
    set_text(row, KEY_layout, names[0]);
    set_text(row, KEY_recv_layout,
             names[1] && !json_object_get(row, "recv_data") ? names[1] : "contig");
    if (!(BIT(test->op) & OPS_TWO_SIDED))
        join_segments(row);
}

/* ucx_perftest prints latency, bandwidth and rate for every test; a row has one metric. */
static void set_metric(json_t *row, const struct ucx_test *test, const json_t *flags)
{
    const bool pingpong = test->metric == METRIC_LATENCY && !(BIT(test->op) & OPS_FETCHING);
    const bool overlapped = !pingpong && strcmp(get_text(row, "window"), "1") != 0;
    if ((test->metric == METRIC_LATENCY && overlapped) ||
        (test->metric == METRIC_BANDWIDTH && strcmp(get_text(flags, "s"), "0") == 0))
        set_text(row, KEY_metric, "rate");
    /* A clock read for each message would cost a stream most of its rate, so only -R asks for it.
     */
    if (!pingpong && !json_object_get(flags, "R"))
        set_text(row, KEY_intervals, "1000");
}

json_t *ucx_flags_row(const json_t *flags, bool minimal)
{
    struct err unnamed;
    const struct ucx_test *test = find_test(get_text(flags, "t"), &unnamed);
    if (!test)
        return NULL;
    json_t *row = json_pack("{ss ss ss}", "transport", transport_names[test->transport], "op",
                            op_names[test->op], "metric", metric_names[test->metric]);
    if (minimal)
        return row;
    json_object_update_new(row, json_pack("{ss ss ss ss ss}", "window", test->window, "iterations",
                                          "1000000", "rounds", "1", "percentile", "50", "timeout",
                                          "10min"));
    if (test->transport == TRANSPORT_ucp)
        set_text(row, KEY_tl, "auto");
    for (const struct flag *flag = flags_known; flag < flags_known + COUNT_OF(flags_known); flag++)
        if (flag->ops & BIT(test->op) && fields[flag->key].transports & BIT(test->transport))
            json_object_set(row, key_names[flag->key], json_object_get(flags, flag->letter));
    if (strstr(test->name, "_sync_"))
        set_text(row, KEY_sync, "true");
    if (test->op == OP_STREAM && strcasecmp(get_text(flags, "r"), "recv_data") == 0)
        set_text(row, KEY_recv_data, "true");
    if (strcmp(get_text(row, "window"), "0") == 0)
        set_text(row, KEY_window, test->window);
    if (!json_object_get(row, "iov"))
        json_object_del(row, "stride");
    if (test->transport == TRANSPORT_ucp)
        set_ucp_layouts(row, test, get_text(flags, DATATYPES));
    else
        set_uct_layout(row, test, get_text(flags, "D"));
    set_metric(row, test, flags);
    return row;
}

void ucx_flags_help(FILE *out)
{
    for (const struct flag *flag = flags_known; flag < flags_known + COUNT_OF(flags_known); flag++)
        fprintf(out, "  -%s %-21s %s\n", flag->letter, flag->argument ? flag->argument : "",
                flag->help);
}
