#include "perf/report/journal.h"

#include "perf/base/alloc.h"
#include "perf/report/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define DUMP_FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(12))

static bool append_line(FILE *file, const json_t *value)
{
    char *line = allocated(json_dumps(value, DUMP_FLAGS));
    const bool ok = fprintf(file, "%s\n", line) > 0 && fflush(file) == 0;
    free(line);
    return ok;
}

/* `cases` is a journal, or NULL. Its lines are copied as they are, up to one that is torn. */
static bool write_result(const char *path, const json_t *header, const json_t *summary, FILE *cases,
                         struct err *err)
{
    struct output output;
    if (!output_open(&output, path, err))
        return false;
    json_auto_t *members = json_copy((json_t *)summary);
    json_object_update_missing(members, (json_t *)header);
    const char *key;
    json_t *value;
    fputc('{', output.file);
    json_object_foreach(members, key, value) {
        fprintf(output.file, "\"%s\": ", key);
        json_dumpf(value, output.file, DUMP_FLAGS);
        fputs(",\n ", output.file);
    }
    fputs("\"results\": [", output.file);

    char *line = NULL;
    size_t room = 0;
    ssize_t length;
    for (size_t i = 0;
         cases && (length = getline(&line, &room, cases)) > 0 && line[length - 1] == '\n'; i++)
        if (i > 0)
            fprintf(output.file, "%s\n  %.*s", i > 1 ? "," : "", (int)length - 1, line);
    free(line);
    fputs("\n ]}\n", output.file);
    const bool whole =
        !cases || !ferror(cases) || fail(err, "cannot read back the journal of %s", path);
    return output_close(&output, whole, err);
}

/* A journal that a crashed run left may be replaced. Any other file of that name may not. */
static bool claim(struct journal *journal, struct err *err)
{
    static const char ours[] = "{\"version\": 1, \"tool\": \"perftest\"";
    const char *path = journal->journal_path;
    const int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (fd < 0)
        return fail(err, "cannot write %s: %m", path);
    char start[sizeof ours - 1];
    const ssize_t got = pread(fd, start, sizeof start, 0);
    const bool ok = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK
                        ? fail(err, "another run is writing %s", journal->path)
                    : got < 0 || memcmp(start, ours, (size_t)got) != 0
                        ? fail(err, "%s is in the way, and is no journal of ours", path)
                        : ftruncate(fd, 0) == 0 || fail(err, "cannot write %s: %m", path);
    if (ok)
        journal->file = allocated(fdopen(fd, "r+"));
    else
        close(fd);
    return ok;
}

bool journal_open(struct journal *journal, const char *path, const json_t *header,
                  const json_t *summary, struct err *err)
{
    *journal = (struct journal){path, xformat("%s.journal", path)};
    if (claim(journal, err) && journal_append(journal, header, err) &&
        write_result(path, header, summary, NULL, err))
        return true;
    if (journal->file) {
        unlink(journal->journal_path);
        fclose(journal->file);
    }
    free(journal->journal_path);
    *journal = (struct journal){0};
    return false;
}

bool journal_append(struct journal *journal, const json_t *record, struct err *err)
{
    return !journal->file || append_line(journal->file, record) ||
           fail(err, "cannot write %s: %m", journal->journal_path);
}

bool journal_finish(struct journal *journal, const json_t *header, const json_t *summary,
                    struct err *err)
{
    if (!journal->file)
        return true;
    rewind(journal->file);
    const bool ok = write_result(journal->path, header, summary, journal->file, err);
    if (ok)
        unlink(journal->journal_path);
    fclose(journal->file);
    free(journal->journal_path);
    *journal = (struct journal){0};
    return ok;
}
