#include "perf/spec/fields.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"
#include "perf/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define TEXT_MAX 4096

const char *const op_names[] = {
    "send",           "am",       "put",    "get",     "add",    "fadd",      "swap",
    "cswap",          "tag",      "stream", "barrier", "bcast",  "allreduce", "allgather",
    "reduce_scatter", "alltoall", "read",   "write",   "load",   "fsync",     "fdatasync",
    "handoff",        "sum",      "copy",   "chase",   "upload", "download",  nullptr};
const char *const pattern_names[] = {"pingpong", "stream", nullptr};
const char *const metric_names[] = {"latency",   "rate",   "bandwidth", "p50",
                                    "p99",       "p99.9",  "max",       "worst-interval",
                                    "load-time", "impact", "busbw",     nullptr};
const char *const layout_names[] = {"auto",  "short",  "shortiov", "bcopy",
                                    "zcopy", "contig", "iov",      nullptr};
const char *const wait_names[] = {"poll", "sleep", nullptr};
const char *const expect_names[] = {"fail", nullptr};
const char *const background_names[] = {"none", "stream", "incast", "alltoall", nullptr};
static const char *const verify_names[] = {"last", "full", nullptr};
static const char *const rails_names[] = {"each", "together", nullptr};
static const char *const connect_names[] = {"auto", "ep", "iface", nullptr};
static const char *const thread_mode_names[] = {"single", "serialized", "multi", nullptr};
static const char *const family_names[] = {"auto", "ipv4", "ipv6", nullptr};
static const char *const engine_names[] = {"pread", "pwrite", "preadv",   "pwritev",
                                           "mmap",  "uring",  "requests", nullptr};
static const char *const prefetch_names[] = {"none",     "touch", "willneed", "populate",
                                             "parallel", "huge",  nullptr};
static const char *const consumer_names[] = {"copy", "resident", "compute", nullptr};
static const char *const access_names[] = {"sequential", "random", nullptr};
static const char *const share_names[] = {"none", "directory", "file", nullptr};
static const char *const pages_names[] = {"auto", "normal", "transparent", "huge", nullptr};
static const char *const numa_names[] = {"local",  "node",   "interleaved",
                                         "sliced", "matrix", nullptr};
const char *const kernel_names[] = {
#define KERNEL(id, name) name,
#include "perf/spec/kernels.def"
#undef KERNEL
    nullptr};
static const char *const cache_names[] = {"cached", "cold", nullptr};

const char *const transport_names[] = {
#define TRANSPORT(name, ...) #name,
#include "perf/spec/transports.def"
#undef TRANSPORT
    nullptr};

const struct transport_info transports[] = {
#define TRANSPORT(name, ...) {__VA_ARGS__},
#include "perf/spec/transports.def"
#undef TRANSPORT
};

const char *const key_names[] = {
#define FIELD(key, ...) #key,
#include "perf/spec/fields.def"
#undef FIELD
    nullptr};

static constexpr unsigned two_ended = 0
#define TRANSPORT(name, ends, ...) | ((ends) == 2) << TRANSPORT_##name
#include "perf/spec/transports.def"
#undef TRANSPORT
    ;
static constexpr unsigned with_ops = 0
#define TRANSPORT(name, ends, ops, ...) | ((ops) != BIT(OP_SEND)) << TRANSPORT_##name
#include "perf/spec/transports.def"
#undef TRANSPORT
    ;

#define TIB (UINT64_C(1) << 40)
#define ANY nullptr, 0, 0
#define ONE_OF(names) names, 0, 0
#define WITHIN(least, most) nullptr, least, most
#define ON(name) BIT(TRANSPORT_##name)
#define ALL (BIT(TRANSPORT_COUNT) - 1)
#define UCX (ON(uct) | ON(ucp))
#define NETWORK two_ended
#define WITH_OPS with_ops
#define BUFFERED (NETWORK | ON(file) | ON(memory))

const struct field fields[] = {
#define FIELD(key, kind, ...) {KIND_##kind, offsetof(struct test, key), __VA_ARGS__},
#include "perf/spec/fields.def"
#undef FIELD
};

bool parse_choice(const char *const *choices, const char *what, const char *word, unsigned *index,
                  struct err *err)
{
    const int found = word_index(choices, word);
    if (found >= 0) {
        *index = (unsigned)found;
        return true;
    }
    const char *guess = closest_word(choices, word);
    if (guess)
        return fail(err, "unknown %s \"%.80s\"; did you mean \"%s\"?", what, word, guess);
    char *all = join_words(choices);
    err_set(err, "unknown %s \"%.80s\"; use one of %s", what, word, all);
    free(all);
    return false;
}

bool parse_flag(const char *text, bool *flag, struct err *err)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", nullptr};
    const int index = word_index(words, text);
    *flag = index % 2 == 1;
    return index >= 0 || fail(err, "\"%s\" is neither true nor false", text);
}

static bool check_text(const char *text, struct err *err)
{
    if (strlen(text) > TEXT_MAX)
        return fail(err, "the text is longer than %d bytes", TEXT_MAX);
    for (; *text; text++)
        if (iscntrl((unsigned char)*text))
            return fail(err, "the text holds a control character");
    return true;
}

static bool check_range(const struct field *field, uint64_t value, struct err *err)
{
    if (value >= field->least && value <= field->most)
        return true;
    const uint64_t bound = value < field->least ? field->least : field->most;
    struct label label = format_size(bound);
    if (field->kind == KIND_DURATION)
        label = format_quantity(to_seconds((int64_t)bound), DIM_TIME);
    else if (field->kind == KIND_COUNT || field->kind == KIND_THREADS || field->kind == KIND_PATHS)
        snprintf(label.text, sizeof label.text, "%" PRIu64, bound);
    return fail(err, "must be at %s %s", value < field->least ? "least" : "most", label.text);
}

static bool parse_list(const struct field *field, const char *text, struct list *list,
                       struct err *err)
{
    bool ok = parse_sizes(text, list, err);
    for (unsigned i = 0; ok && i < list->count; i++)
        ok = check_range(field, list->at[i], err);
    return ok;
}

static bool parse_value(const struct field *field, const char *text, void *to, struct err *err)
{
    switch (field->kind) {
    case KIND_GLOBS:
    case KIND_TEXT: *(const char **)to = text; return check_text(text, err);
    case KIND_CPUS: *(const char **)to = text; return parse_cpus(text, &(cpu_set_t){}, err);
    case KIND_CHOICE: return parse_choice(field->choices, "value", text, to, err);
    case KIND_FLAG: return parse_flag(text, to, err);
    case KIND_COUNT: return parse_count(text, to, err) && check_range(field, *(uint64_t *)to, err);
    case KIND_SIZE: return parse_size(text, to, err) && check_range(field, *(uint64_t *)to, err);
    case KIND_SIZES: return parse_list(field, text, to, err);
    case KIND_DURATION:
        return parse_duration(text, to, err) && check_range(field, *(uint64_t *)to, err);
    case KIND_NUMBER:
        return parse_number(text, to, err) && (*(double *)to <= (double)field->most ||
                                               fail(err, "must be at most %" PRIu64, field->most));
    case KIND_SHARE: return parse_share(text, to, err);
    case KIND_THREADS:
    case KIND_PATHS:
        *(uint64_t *)to = 0; /* both THREADS_ALL and PATHS_COVER */
        return strcasecmp(text, field->kind == KIND_PATHS ? "cover" : "all") == 0 ||
               (parse_count(text, to, err) && check_range(field, *(uint64_t *)to, err));
    case KIND_LIMIT: return parse_quantity(text, to, err);
    default: return fail(err, "must be a mapping, such as {UCX_RNDV_THRESH: 8k}");
    }
}

bool field_parse(struct test *test, enum key key, json_t *value, struct err *err)
{
    const struct field *field = &fields[key];
    void *to = (char *)test + field->offset;
    if (field->kind == KIND_MAP && json_is_object(value)) {
        *(json_t **)to = value;
        return true;
    }
    if (json_string_length(value) == 0)
        return fail(err, "%s: needs a value", key_names[key]);
    return parse_value(field, json_string_value(value), to, err) ||
           fail_within(err, "%s: ", key_names[key]);
}

void field_default(struct test *test, enum key key)
{
    struct err never;
    parse_value(&fields[key], fields[key].fallback, (char *)test + fields[key].offset, &never);
}

bool limits_agree(struct quantity min, struct quantity max, struct err *err)
{
    if (min.dimension == DIM_NONE || max.dimension == DIM_NONE)
        return true;
    const struct label low = format_quantity(min.value, min.dimension);
    const struct label high = format_quantity(max.value, max.dimension);
    if (min.dimension == max.dimension)
        return min.value <= max.value || fail(err, "min %s is above max %s", low.text, high.text);
    return (limit_fits(min, METRIC_BANDWIDTH) && limit_fits(max, METRIC_BANDWIDTH)) ||
           fail(err, "min %s and max %s measure different things", low.text, high.text);
}

bool expectation_is_whole(bool expects, const char *until, const char *source, struct err *err)
{
    if (!expects)
        return !until || fail(err, "until is the end of `expect: fail`, which is missing");
    if (!until)
        return fail(err, "`expect: fail` needs its last day, such as until: 2027-03-31");
    return (source && source[strspn(source, " ")]) ||
           fail(err, "`expect: fail` needs its reason as source, such as a ticket");
}

bool key_only_judges(enum key key)
{
    return key == KEY_min || key == KEY_max || key == KEY_deviation || key == KEY_tolerance ||
           key == KEY_expect || key == KEY_until || key == KEY_source;
}

char *field_values(enum key key)
{
    static const char *const kind_names[] = {
        "text",     "mapping",    "",           "true, false",  "count",
        "size",     "sizes",      "duration",   "number",       "limit",
        "CPU list", "percentage", "count, all", "count, cover", "globs"};
    return fields[key].choices ? join_words(fields[key].choices)
                               : xformat("%s", kind_names[fields[key].kind]);
}

char *field_users(enum key key)
{
    const char *users[TRANSPORT_COUNT + 1] = {"all"};
    for (unsigned i = 0, count = 0; i < TRANSPORT_COUNT && fields[key].transports != ALL; i++)
        if (fields[key].transports & BIT(i))
            users[count++] = transport_names[i];
    return join_words(users);
}

void fields_print(FILE *out)
{
    fputs("| Key | Transports | Values | Default | Meaning |\n|---|---|---|---|---|\n", out);
    for (enum key key = 0; key < KEY_COUNT; key++) {
        char *users = field_users(key), *values = field_values(key);
        fprintf(out, "| `%s` | %s | %s | %s | %s |\n", key_names[key], users, values,
                fields[key].fallback ? fields[key].fallback : "", fields[key].help);
        free(users);
        free(values);
    }
}
