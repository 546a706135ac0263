#include "perf/report/reports.h"

#include "perf/report/terminal.h"
#include "perf/store/output.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct writer *const writers[FORMAT_COUNT] = {
    &json_writer, &junit_writer, &csv_writer, &html_writer, &markdown_writer, &drain_writer};

bool reports_check(const struct reports *reports, struct names inputs, struct err *err)
{
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        const char *path = reports->paths[format];
        if (path && !output_check(path, inputs, err))
            return false;
        for (enum format other = 0; path && other < format; other++)
            if (reports->paths[other] && output_is_same(path, reports->paths[other]))
                return fail(err, "%s: two outputs cannot share one file", path);
    }
    return true;
}

/* The files of one result, while they are being written. */
struct files {
    struct output outputs[FORMAT_COUNT];
    struct page pages[FORMAT_COUNT];
    struct digest digest;
    bool per_case; /* some file other than the result has a line for each */
    bool failed;
};

static void open_files(struct files *files, const char *const *paths, const struct result *result,
                       const struct groups *groups, struct err *err)
{
    *files = (struct files){.digest = digest_start(&result->summary)};
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        struct page *page = &files->pages[format];
        if (!paths[format])
            continue;
        if (!output_open(&files->outputs[format], paths[format], err)) {
            files->failed = true;
            continue;
        }
        *page = (struct page){files->outputs[format].file, result, groups, &files->digest,
                              .text = g_string_new("")};
        page->packer = format == FORMAT_JSON ? packer_new(result) : nullptr;
        files->per_case |= format != FORMAT_JSON && writers[format]->add;
        if (writers[format]->head)
            writers[format]->head(page);
    }
}

static void add_to_files(struct files *files, const struct case_result *c)
{
    digest_add(&files->digest, c);
    for (enum format format = 0; format < FORMAT_COUNT; format++)
        if (files->pages[format].out && writers[format]->add) {
            writers[format]->add(&files->pages[format], c);
            files->pages[format].cases++;
        }
}

/* One output that cannot be written does not cost the others. Returns whether it was. */
static bool close_file(struct files *files, enum format format, struct err *err)
{
    struct page *page = &files->pages[format];
    if (!page->out)
        return false;
    if (writers[format]->tail)
        writers[format]->tail(page);
    g_string_free(page->text, true);
    packer_free(page->packer);
    const bool ok = output_close(&files->outputs[format], true, err);
    files->failed |= !ok;
    return ok;
}

static void remove_if_empty(const char *path)
{
    struct stat file;
    if (path && lstat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size == 0)
        unlink(path);
}

bool reports_publish(const struct reports *reports, struct result *result, struct err *err)
{
    struct reports partial = *reports;
    struct groups none = {};
    struct files files;
    partial.paths[FORMAT_DRAIN] = nullptr;
    remove_if_empty(reports->paths[FORMAT_DRAIN]);
    open_files(&files, partial.paths, result, &none, err);
    for (enum format format = 0; format < FORMAT_COUNT; format++)
        close_file(&files, format, err);
    digest_free(&files.digest);
    return !files.failed;
}

/* An incomplete result is no verdict, and may be resumed. */
static bool holds_our_verdict(const char *path, enum format format)
{
    const bool ours = output_is_signed(path, writers[format]->signature);
    if (!ours || format != FORMAT_JSON)
        return ours;
    struct stored stored;
    const bool complete = stored_open(&stored, path, &(struct err){}) && stored.header.complete;
    stored_close(&stored);
    return complete;
}

void reports_withdraw(const struct reports *reports, struct names inputs)
{
    struct result result;
    struct err unused;
    record_init(result_record(), &result);
    result_begin(&result, "the command did not get as far as a verdict");
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        struct reports one = {};
        const char *path = one.paths[format] = reports->paths[format];
        if (path && output_check(path, inputs, &unused) &&
            (format == FORMAT_DRAIN || holds_our_verdict(path, format)) &&
            !reports_publish(&one, &result, &unused))
            unlink(path); /* the disk is full, and an old verdict must not stand */
    }
}

static void add_cases(struct reports *reports, struct files *files, struct judge *judge,
                      struct stored *cases, bool judging)
{
    const bool shows = reports->table.held || (!reports->silent && !reports->table.out);
    struct page *json = &files->pages[FORMAT_JSON];
    reports->table.held = false;
    if (shows && !reports->table.out)
        table_start(&reports->table, stdout, judge->result, terminal_is_watched());
    for (size_t i = 0; i < judge->verdicts.count; i++) {
        struct case_result c;
        const bool wanted = files->per_case || (shows && !reports->table.brief) ||
                            digest_wants(&files->digest, judge->verdicts.at[i]);
        if (!wanted && !json->out)
            continue;
        if (!wanted && cases->judged && !cases->hosts.at &&
            !g_hash_table_contains(judge->amendments, GSIZE_TO_POINTER(i))) {
            size_t length;
            const char *line = stored_line(cases, i, &length);
            json_add_text(json, line, length);
            json->cases++;
            continue;
        }
        stored_reread(cases, i, &c);
        if (judging) {
            judge_case(judge, &c);
            judge_amend(judge, i, &c);
        }
        add_to_files(files, &c);
        if (shows)
            table_add(&reports->table, &c);
        case_result_clear(&c);
    }
}

/* The result is stored first: after a signal, the launcher leaves little time. Takes the files that
 * could not be written out of `paths`. */
static void write_files(struct reports *reports, const char **paths, struct files *files,
                        struct judge *judge, struct stored *cases, bool judging, struct err *err)
{
    open_files(files, paths, judge->result, &judge->groups, err);
    add_cases(reports, files, judge, cases, judging);
    digest_sort(&files->digest);
    for (enum format format = 0; format < FORMAT_COUNT; format++)
        if (!close_file(files, format, err))
            paths[format] = nullptr;
}

/* The files that could be written must not say pass, when the command does not. */
static void write_again(struct reports *reports, const char **paths, struct judge *judge,
                        struct stored *cases)
{
    struct files files;
    const char *written[FORMAT_COUNT];
    memcpy(written, paths, sizeof written);
    write_files(&(struct reports){.silent = true}, paths, &files, judge, cases, true,
                &(struct err){});
    digest_free(&files.digest);
    for (enum format format = 0; format < FORMAT_COUNT; format++)
        if (written[format] && !paths[format])
            unlink(written[format]);
    reports->stored &= paths[FORMAT_JSON] == written[FORMAT_JSON];
}

bool reports_write(struct reports *reports, struct judge *judge, struct stored *cases, bool judging,
                   struct err *err)
{
    struct summary *summary = &judge->result->summary;
    struct files files;
    const char *paths[FORMAT_COUNT];
    memcpy(paths, reports->paths, sizeof paths);
    write_files(reports, paths, &files, judge, cases, judging, err);
    reports->stored = paths[FORMAT_JSON] == reports->paths[FORMAT_JSON];
    if (files.failed && summary->verdict != VERDICT_FAIL) {
        const bool overruled = judging && summary->verdict != VERDICT_ERROR;
        summary->verdict = VERDICT_ERROR;
        summary->scope = intern_format("%s; %s", err->text, or_empty(summary->scope));
        if (overruled && paths[FORMAT_JSON])
            names_add(&judge->result->events.notes,
                      intern("not every report could be written at the time; `perftest check` "
                             "judges the stored result again"));
        if (overruled)
            write_again(reports, paths, judge, cases);
    }
    if (reports->table.out)
        table_finish(&reports->table, judge->result, &judge->groups, &files.digest);
    digest_free(&files.digest);
    reports->failed = files.failed;
    return !files.failed;
}
