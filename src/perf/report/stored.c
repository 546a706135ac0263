#include "perf/report/stored.h"

#include "perf/base/alloc.h"
#include "perf/base/text.h"
#include "perf/judge/verdict.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* What is read whole: one case, or one member of the header. */
#define VALUE_MAX (256 << 20)
#define RELEASE_BYTES (16 << 20)
#define BORROWED SIZE_MAX

/* Pages that have been read need not stay resident. */
static void release_behind(struct stored *stored)
{
    if (stored->released != BORROWED && stored->next > stored->released + RELEASE_BYTES) {
        madvise((void *)(stored->bytes + stored->released), RELEASE_BYTES, MADV_DONTNEED);
        stored->released += RELEASE_BYTES;
    }
}

/* The next byte that is not blank, or 0 at the end. */
static char peek(struct stored *stored)
{
    for (; stored->next < stored->size; stored->next++)
        if (!strchr(" \t\r\n", stored->bytes[stored->next]) || !stored->bytes[stored->next])
            return stored->bytes[stored->next] ? stored->bytes[stored->next] : '?';
    return '\0';
}

static bool take(struct stored *stored, char wanted)
{
    const bool found = peek(stored) == wanted;
    stored->next += found;
    return found;
}

static json_t *take_value(struct stored *stored)
{
    json_error_t error;
    json_t *value =
        json_loadb(stored->bytes + stored->next, MIN(stored->size - stored->next, VALUE_MAX),
                   JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY, &error);
    stored->next = MIN(stored->next + (size_t)MAX(error.position, 0), stored->size);
    return value;
}

/* Steps past the end of the array that has just begun, without building it. */
static bool skip_array(struct stored *stored)
{
    bool quoted = false;
    for (size_t depth = 1; stored->next < stored->size;) {
        const char byte = stored->bytes[stored->next++];
        if (byte == '"')
            quoted = !quoted;
        else if (byte == '\\' && stored->next < stored->size)
            stored->next++;
        else if (!quoted && byte == '[')
            depth++;
        else if (!quoted && byte == ']' && --depth == 0)
            return true;
        else if (byte == '}')
            release_behind(stored);
    }
    return false;
}

/* Members may come in any order. Sets `results` to where the cases begin. */
static bool take_members(struct stored *stored, size_t *results)
{
    do {
        json_auto_t *key = take_value(stored);
        if (!json_is_string(key) || !take(stored, ':'))
            return false;
        if (strcmp(json_string_value(key), "results") == 0 && take(stored, '[')) {
            *results = stored->next;
            if (!skip_array(stored))
                return false;
        } else if (json_object_set_new(stored->header, json_string_value(key),
                                       take_value(stored)) != 0) {
            return false;
        }
    } while (take(stored, ','));
    return take(stored, '}');
}

static bool read_header(struct stored *stored, struct err *err)
{
    size_t results = 0;
    stored->header = json_object();
    stored->next = stored->size >= 3 && memcmp(stored->bytes, "\ufeff", 3) == 0 ? 3 : 0;
    const bool object = take(stored, '{');
    const bool whole = object && take_members(stored, &results);
    const json_t *tool = json_object_get(stored->header, "tool");
    const int64_t version = get_int(stored->header, "version");
    stored->journal = whole && !results;
    if (object && !whole && !peek(stored))
        return fail(err, "%s: the file is truncated", stored->path);
    if (version < 1 || (tool ? strcmp(get_text(stored->header, "tool"), RESULT_TOOL) != 0
                             : stored->journal && version == RESULT_VERSION))
        return fail(err, "%s: this is not a result of perftest's --json", stored->path);
    if (version > RESULT_VERSION)
        return fail(err,
                    "%s: the result has version %lld, and this release reads only up to %d; use a "
                    "newer perftest",
                    stored->path, (long long)version, RESULT_VERSION);
    if (!whole || (results && peek(stored)))
        return fail(err, "%s: the file is damaged near byte %zu", stored->path, stored->next);
    if (stored->journal && json_object_get(stored->header, "verdict"))
        return fail(err, "%s: the file has no \"results\"", stored->path);
    stored->next = results ? results : stored->next;
    stored->released = stored->released == BORROWED ? BORROWED : 0;
    return true;
}

bool stored_open_bytes(struct stored *stored, const char *name, const char *bytes, size_t size,
                       struct err *err)
{
    *stored =
        (struct stored){xformat("%s", name), .bytes = bytes, .size = size, .released = BORROWED};
    return read_header(stored, err);
}

/* Takes over `path`. */
static bool open_file(struct stored *stored, char *path, struct err *err)
{
    struct stat file;
    *stored = (struct stored){path, .released = BORROWED};
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return fail(err, "%s: %m", path);
    const bool regular = fstat(fd, &file) == 0 && S_ISREG(file.st_mode);
    const void *bytes =
        regular ? mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    if (bytes == MAP_FAILED)
        err_set(err,
                !regular       ? "%s: a result must be a regular file"
                : file.st_size ? "%s: %m"
                               : "%s: the file is empty",
                path);
    close(fd);
    if (bytes == MAP_FAILED)
        return false;
    *stored = (struct stored){path, .bytes = bytes, .size = (size_t)file.st_size};
    return read_header(stored, err);
}

bool stored_open(struct stored *stored, const char *path, struct err *err)
{
    const bool opened = open_file(stored, xformat("%s", path), err);
    if (opened ? get_flag(stored->header, "complete") : access(path, F_OK) == 0)
        return opened;
    struct stored journal;
    struct err none;
    const bool crashed = open_file(&journal, xformat("%s.journal", path), &none) && journal.journal;
    stored_close(crashed ? stored : &journal);
    if (crashed)
        *stored = journal;
    return crashed || opened;
}

static bool holds_only(const json_t *array, bool texts)
{
    bool ok = !array || json_is_array(array);
    for (size_t i = 0; i < json_array_size(array); i++)
        ok &= texts ? json_is_string(json_array_get(array, i))
                    : json_number_value(json_array_get(array, i)) > 0;
    return ok;
}

const char *stored_flaw(const json_t *record)
{
    const json_t *value = json_object_get(record, "value");
    const int verdict = word_index(verdict_names, get_text(record, "verdict"));
    return !*get_text(record, "name")                                       ? "name"
           : word_index(transport_names, get_text(record, "transport")) < 0 ? "transport"
           : word_index(metric_names, get_text(record, "metric")) < 0       ? "metric"
           : verdict < 0                                                    ? "verdict"
           : (json_is_number(value) || verdict < VERDICT_SKIP) && json_number_value(value) <= 0
               ? "value"
           : !holds_only(json_object_get(record, "rounds"), false) ? "rounds"
           : !holds_only(json_object_get(record, "hosts"), true)   ? "hosts"
                                                                   : NULL;
}

json_t *stored_next(struct stored *stored, struct err *err)
{
    const char first = peek(stored);
    /* A journal's last line is torn if it has no end. */
    if (stored->journal ? !memchr(stored->bytes + stored->next, '\n', stored->size - stored->next)
                        : first == ']')
        return NULL;
    json_t *record =
        stored->journal || stored->count == 0 || take(stored, ',') ? take_value(stored) : NULL;
    const char *flaw = stored_flaw(record);
    stored->count++;
    release_behind(stored);
    if (!flaw)
        return record;
    if (record)
        err_set(err, "%s: case %zu has no valid \"%s\"", stored->path, stored->count, flaw);
    else
        err_set(err, "%s: the file is damaged near byte %zu", stored->path, stored->next);
    stored->failed = true;
    json_decref(record);
    return NULL;
}

bool stored_is_complete(const struct stored *stored)
{
    return !stored->journal && get_flag(stored->header, "complete") &&
           (int64_t)stored->count >= get_int(stored->header, "case_count");
}

void stored_close(struct stored *stored)
{
    if (stored->released != BORROWED && stored->bytes)
        munmap((void *)stored->bytes, stored->size);
    json_decref(stored->header);
    free(stored->path);
    *stored = (struct stored){0};
}

const json_t *stored_fingerprint(const struct stored *stored, const json_t *record)
{
    return json_object_get(json_object_get(stored->header, "hosts"),
                           text_at(json_object_get(record, "hosts"), 0));
}
