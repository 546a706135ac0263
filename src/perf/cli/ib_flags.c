#include "perf/cli/ib_flags.h"

#include "perf/base/sysfs.h"
#include "perf/base/text.h"
#include "perf/model/rails.h"
#include "perf/spec/fields.h"

#include <glob.h>
#include <inttypes.h>
#include <string.h>

#define DEPTH 128
#define WINDOW_MAX 65536
#define CARDS "/sys/class/infiniband/"

/* clang-format off */
static const struct flag flags_known[] = {
    {"d",  "DEVICE",  NO_KEY,            0,            "the adapter; by default this host's first that is active", "ib-dev"},
    {"i",  "PORT",    NO_KEY,            0,            "its port (1)", "ib-port"},
    {"s",  "SIZE",    KEY_size,          EVERY_OP,     "bytes per message (65536, or 2 for a latency)", "size"},
    {"a",  nullptr,      NO_KEY,            0,            "each size from 2 B to 8 MiB", "all"},
    {"n",  "COUNT",   KEY_iterations,    0,            "messages on each queue pair (1000, or 5000 for ib_write_bw)", "iters"},
    {"D",  "SECONDS", KEY_duration,      EVERY_OP,     "run for this long instead", "duration"},
    {nullptr, nullptr,      NO_KEY,            0,            "print a figure every -D seconds (5), until Ctrl-C", "run_infinitely"},
    {"b",  nullptr,      KEY_bidirectional, EVERY_OP,     "both ways at once", "bidirectional"},
    {"c",  "RC|UD",   NO_KEY,            0,            "the kind of queue pair", "connection"},
    {"q",  "COUNT",   KEY_queue_pairs,   EVERY_OP,     "queue pairs", "qp"},
    {"t",  "COUNT",   KEY_window,        0,            "messages in progress on each (128)", "tx-depth"},
    {"r",  "COUNT",   NO_KEY,            0,            "receives kept posted on each (512)", "rx-depth"},
    {"l",  "COUNT",   KEY_batch,         EVERY_OP,     "messages posted in one call", "post_list"},
    {"Q",  "COUNT",   KEY_signal_every,  EVERY_OP,     "messages for each completion", "cq-mod"},
    {"o",  "COUNT",   KEY_reads,         OPS_FETCHING, "reads and atomics on the wire at once", "outs"},
    {"I",  "SIZE",    KEY_inline_size,   EVERY_OP,     "the largest message that is sent inline", "inline_size"},
    {"A",  "TYPE",    NO_KEY,            0,            "FETCH_AND_ADD or CMP_AND_SWAP", "atomic_type"},
    {"e",  nullptr,      NO_KEY,            0,            "sleep on completion events", "events"},
    {"m",  "BYTES",   KEY_mtu,           EVERY_OP,     "the path's MTU", "mtu"},
    {"x",  "INDEX",   KEY_gid,           EVERY_OP,     "GID; by default the routable one of RoCE v2", "gid-index"},
    {"S",  "LEVEL",   KEY_service_level, EVERY_OP,     "service level", "sl"},
    {nullptr, "CLASS",   KEY_traffic_class, EVERY_OP,     "traffic class", "tclass"},
    {"T",  "CLASS",   KEY_traffic_class, EVERY_OP,     "likewise", "tos"},
    {nullptr, "INDEX",   KEY_pkey_index,    EVERY_OP,     "partition", "pkey_index"},
    {"u",  "POWER",   KEY_ack_timeout,   EVERY_OP,     "the time after which a packet is sent again (14)", "qp-timeout"},
    {"R",  nullptr,      KEY_rdma_cm,       EVERY_OP,     "connect through librdmacm, which overrules -m, -x, -S and --pkey_index", "rdma_cm"},
    {nullptr, nullptr,      NO_KEY,            0,            "no relaxed ordering", "disable_pcie_relaxed"},
    {nullptr, "GPU",     KEY_gpu,           EVERY_OP,     "buffers on this GPU, at both ends", "use_cuda"},
    {nullptr, nullptr,      NO_KEY,            0,            "buffers on reserved huge pages", "use_hugepages"},
    {"w",  "FIGURE",  NO_KEY,            0,            "the lowest bandwidth that passes, in the table's unit", "limit_bw"},
    {"y",  "MPPS",    NO_KEY,            0,            "the lowest message rate that passes", "limit_msgrate"},
    {nullptr, nullptr,      NO_KEY,            0,            "Gb/s in place of MiB/s", "report_gbits"},
    {nullptr, "FIGURE",  NO_KEY,            0,            "print only bandwidth, message_rate or latency", "output"},
    {nullptr, nullptr,      NO_KEY,            0,            "write the last figures as their JSON", "out_json"},
    {nullptr, "FILE",    NO_KEY,            0,            "to this file (perftest_out.json)", "out_json_file"},
    {"F",  nullptr,      NO_KEY,            0,            "accepted: our clock does not depend on the CPU's", "CPU-freq"},
    {"N",  nullptr,      NO_KEY,            0,            "accepted: the peak costs nothing", "noPeak"},
    {nullptr, nullptr,      NO_KEY,            0,            "accepted: there is always a warm-up", "perform_warm_up"},
    {"f",  "SECONDS", NO_KEY,            0,            "likewise", "margin"},
    {nullptr, nullptr,      NO_KEY,            0,            "accepted: ibv_post_send is always used", "use_old_post_send"},
    {"p",  "PORT",    NO_KEY,            0,            "accepted: the ends meet through MPI", "port"},
    {"z",  nullptr,      NO_KEY,            0,            "likewise", "comm_rdma_cm"},
    {nullptr, nullptr,      NO_KEY,            0,            "likewise", "dont_xchg_versions"},
};
/* clang-format on */

static const char *const programs[] = {"ib_write_bw",  "ib_write_lat",  "ib_read_bw",
                                       "ib_read_lat",  "ib_send_bw",    "ib_send_lat",
                                       "ib_atomic_bw", "ib_atomic_lat", nullptr};
static const enum op program_ops[] = {OP_PUT, OP_GET, OP_SEND, OP_FADD};
static const char *const atomic_types[] = {"FETCH_AND_ADD", "CMP_AND_SWAP", nullptr};
static const char *const figures[] = {"table", "bandwidth", "message_rate", "latency", nullptr};

bool is_ib_program(const char *word)
{
    return word_index(programs, word) >= 0;
}

static bool has(const json_t *set, const char *id)
{
    return json_object_get(set, id) != nullptr;
}

static bool is_latency(const json_t *set)
{
    return word_index(programs, get_text(set, FLAG_TEST)) % 2;
}

static bool check_argument(const json_t *set, const char *id, const char *text, struct err *err)
{
    unsigned index;
    uint64_t count;
    double number;
    if (strcmp(id, "output") == 0)
        return parse_choice(figures + 1, "figure", text, &index, err) &&
               (is_latency(set) == (index + 1 == IB_LATENCY) ||
                fail(err, "%s has no %s", get_text(set, FLAG_TEST), text));
    switch (id[1] ? '\0' : *id) {
    case 'c':
        return word_index((const char *[]){"RC", "UD", nullptr}, text) >= 0 ||
               fail(err, "%s is not supported; there are RC and UD", text);
    case 'A': return parse_choice(atomic_types, "type", text, &index, err);
    case 'i':
    case 'r': return parse_count(text, &count, err);
    case 'w':
    case 'y':
        return is_latency(set) ? fail(err, "a latency has no such limit; use --set max=TIME")
                               : parse_number(text, &number, err);
    case 'd':
        return g_regex_match_simple("^[\\w.-]+\\z", text, G_REGEX_RAW, 0) ||
               fail(err, "give one adapter's name, such as mlx5_0, and its port with -i");
    default: return true;
    }
}

static bool store(json_t *set, const struct flag *flag, const char *argument, struct err *err)
{
    const bool seconds = flag->key == KEY_duration && parse_number(argument, &(double){}, err);
    g_autofree char *text = xformat("%s%s", argument, seconds ? "s" : "");
    if (!check_argument(set, flag_id(flag), text, err) || !flag_store(set, flag, text, err))
        return false;
    return !(has(set, "w") && has(set, "y")) || fail(err, "give either -w or -y");
}

static uint64_t count_of_flag(const json_t *set, const char *id, uint64_t otherwise)
{
    parse_count(has(set, id) ? get_text(set, id) : "none", &otherwise, &(struct err){});
    return otherwise;
}

static void row_set_count(json_t *row, enum key key, uint64_t count)
{
    json_object_set_new(row, key_names[key], json_sprintf("%" PRIu64, count));
}

/* Returns the adapter's name, or nullptr if this host has none that is active. */
static const char *find_card(const json_t *set, int port)
{
    const char *card = intern(get_text(set, "d"));
    glob_t found = {};
    glob(CARDS "*", 0, nullptr, &found);
    for (size_t i = 0; !card && i < found.gl_pathc; i++)
        if (strstr(sysfs_line("%s/ports/%d/state", found.gl_pathv[i], port).text, "ACTIVE"))
            card = intern(found.gl_pathv[i] + strlen(CARDS));
    globfree(&found);
    return card;
}

/* The kernel shows an MTU only for RoCE, as that of the interface. */
static const char *port_mtu(const char *card, int port)
{
    const struct line interface =
        sysfs_line(CARDS "%s/ports/%d/gid_attrs/ndevs/0", or_empty(card), port);
    const long frame =
        strtol(sysfs_line("/sys/class/net/%s/mtu", interface.text).text, nullptr, 10);
    return intern_format("%d", roce_mtu(frame > 0 ? frame : INT64_MAX));
}

/* Their counts and depths are those of one queue pair. */
static void set_amounts(json_t *row, const json_t *set, enum op op, const char *mtu)
{
    const bool latency = is_latency(set), datagrams = strcasecmp(get_text(set, "c"), "UD") == 0;
    const uint64_t queues = count_of_flag(set, "q", 1);
    const char *largest = has(set, "m") ? get_text(set, "m") : mtu;
    if (has(set, "a") && !(BIT(op) & OPS_ATOMIC))
        row_set(row, KEY_size, intern_format("2..%s", datagrams ? largest : "8MiB"));
    else if (!has(set, "s") && !(BIT(op) & OPS_ATOMIC))
        row_set(row, KEY_size, latency ? "2" : datagrams ? largest : "65536");
    if (has(set, "run_infinitely") && !has(set, "D"))
        row_set(row, KEY_duration, "5s");
    if (!json_object_get(row, "duration")) {
        row_set_count(row, KEY_iterations,
                      queues * count_of_flag(set, "n", op == OP_PUT && !latency ? 5000 : 1000));
        row_set(row, KEY_timeout, "10min");
    }
    if (!latency && has(set, "t"))
        row_set_count(row, KEY_window, MIN(queues * count_of_flag(set, "t", DEPTH), WINDOW_MAX));
    if (op == OP_SEND && has(set, "r"))
        row_set_count(row, KEY_receives, MAX(count_of_flag(set, "r", 0), 2));
}

static void set_limit(json_t *row, const json_t *set)
{
    if (has(set, "w"))
        row_set(row, KEY_min,
                intern_format("%s %s", get_text(set, "w"),
                              has(set, "report_gbits") ? "Gb/s" : "MiB/s"));
    if (has(set, "y")) {
        row_set(row, KEY_metric, "rate");
        row_set(row, KEY_min, intern_format("%s Mpps", get_text(set, "y")));
    }
}

static json_t *make_row(const json_t *set, bool minimal)
{
    static const struct {
        const char *id;
        enum key key;
        const char *value;
    } implied[] = {{"e", KEY_wait, "sleep"},
                   {"disable_pcie_relaxed", KEY_relaxed_ordering, "false"},
                   {"use_cuda", KEY_memory, "cuda"},
                   {"use_hugepages", KEY_pages, "huge"}};
    static const enum key overruled[] = {KEY_mtu, KEY_gid, KEY_service_level, KEY_pkey_index};
    enum op op = program_ops[word_index(programs, get_text(set, FLAG_TEST)) / 2];
    op = op == OP_FADD && word_index(atomic_types, get_text(set, "A")) == 1 ? OP_CSWAP : op;
    json_t *row =
        flags_start_row(TRANSPORT_verbs, op, is_latency(set) ? METRIC_LATENCY : METRIC_BANDWIDTH);
    row_set(row, KEY_rounds, "1");
    if (is_latency(set))
        row_set(row, KEY_percentile, "50");
    flags_apply(&ib_dialect, set, TRANSPORT_verbs, op, row);
    json_object_set(row, key_names[KEY_tl], json_object_get(set, "c"));
    for (size_t i = 0; i < COUNT_OF(implied); i++)
        if (has(set, implied[i].id))
            row_set(row, implied[i].key, implied[i].value);
    for (size_t i = 0; has(set, "R") && i < COUNT_OF(overruled); i++)
        json_object_del(row, key_names[overruled[i]]);
    const int port = (int)MIN(count_of_flag(set, "i", 1), INT32_MAX);
    const char *card = find_card(set, port);
    if (card || has(set, "i"))
        row_set(row, KEY_device, intern_format("%s:%d", card ? card : "*", port));
    set_amounts(row, set, op, port_mtu(card, port));
    set_limit(row, set);
    return row;
}

const struct dialect ib_dialect = {flags_known, COUNT_OF(flags_known), store, make_row};

struct ib_table ib_flags_table(const json_t *set)
{
    const char *file =
        has(set, "out_json_file") ? get_text(set, "out_json_file") : "perftest_out.json";
    return (struct ib_table){.only = MAX(word_index(figures, get_text(set, "output")), IB_TABLE),
                             .gigabits = has(set, "report_gbits"),
                             .timed = has(set, "D") || has(set, "run_infinitely"),
                             .json_path = has(set, "out_json") ? file : nullptr};
}
