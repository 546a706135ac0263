/* `history`: the changes of level over a folder of runs. */
#include "perf/report/history.h"
#include "perf/cli/commands.h"
#include "perf/cli/given.h"
#include "perf/cli/runs.h"
#include "perf/store/output.h"

#include <unistd.h>

static void (*const writers[FORMAT_COUNT])(FILE *out, const struct chronicle *chronicle) = {
    [FORMAT_JSON] = history_write_json,
    [FORMAT_HTML] = history_write_page,
    [FORMAT_MARKDOWN] = history_write_markdown};

static bool is_own_report(const char *path, enum format format)
{
    static const char *const signatures[FORMAT_COUNT] = {
        [FORMAT_JSON] = "\"tool\": \"" HISTORY_TOOL "\"",
        [FORMAT_HTML] = "<title>" HISTORY_TOOL ": ",
        [FORMAT_MARKDOWN] = "## " HISTORY_TOOL ": "};
    return path && output_is_signed(path, signatures[format]);
}

void history_withdraw(const struct options *options)
{
    const struct reports reports = named_outputs(options);
    for (enum format format = 0; format < FORMAT_COUNT; format++)
        if (is_own_report(reports.paths[format], format)) {
            g_autofree char *real = realpath(reports.paths[format], nullptr);
            unlink(or_empty(real));
        }
}

/* A report that was kept among the runs is none of them. */
static bool list_runs(const struct options *options, struct names *paths, struct err *err)
{
    size_t kept = 0;
    if (json_array_size(options->operands) == 0)
        return fail(err, "usage: %s", command_table[options->command].usage);
    for (size_t i = 0; i < json_array_size(options->operands); i++)
        if (access(text_at(options->operands, i), F_OK) != 0)
            return fail(err, "%s: %m", text_at(options->operands, i));
    if (!runs_expand(options->operands, 0, json_array_size(options->operands), paths, err))
        return false;
    EACH(path, *paths)
        if (!is_own_report(*path, FORMAT_JSON))
            paths->at[kept++] = *path;
    paths->count = kept;
    return true;
}

/* One output that cannot be written does not cost the others, but no run passes without it. */
static bool write_reports(const struct reports *reports, struct chronicle *chronicle,
                          struct err *err)
{
    bool ok = true;
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        struct output output;
        if (!reports->paths[format] || !writers[format])
            continue;
        if (output_open(&output, reports->paths[format], err)) {
            writers[format](output.file, chronicle);
            ok &= output_close(&output, true, err);
        } else {
            ok = false;
        }
    }
    if (!ok && chronicle->history.verdict != VERDICT_FAIL)
        chronicle->history.verdict = VERDICT_ERROR;
    return ok;
}

static enum status judge_and_report(const struct options *options, struct chronicle *chronicle,
                                    struct names *inputs)
{
    const struct reports reports = named_outputs(options);
    const struct archive *archive = &chronicle->archive;
    struct stored last = {};
    struct err err;
    record_init(result_record(), &last.header);
    bool ok = (archive->runs.count == 0 ||
               stored_open(&last, archive->runs.at[archive->runs.count - 1].path, &err)) &&
              rules_for_comparing(&last.header.rules, options, &err);
    add_envelope_inputs(inputs, &last.header.rules);
    if (!ok || !reports_check(&reports, *inputs, &err)) {
        stored_close(&last);
        return complain(&err, STATUS_USAGE);
    }
    history_judge(chronicle, &last.header);
    stored_close(&last);
    ok = write_reports(&reports, chronicle, &err);
    history_print(stdout, chronicle);
    const enum status status =
        result_status(&(struct result){.summary.verdict = chronicle->history.verdict});
    return ok ? status : complain(&err, status);
}

enum status command_history(const struct options *options)
{
    struct chronicle chronicle = {};
    struct names paths = {};
    struct err err;
    if (!list_runs(options, &paths, &err)) {
        free(paths.at);
        return complain(&err, STATUS_USAGE);
    }
    archive_read(&chronicle.archive, paths);
    const enum status status = judge_and_report(options, &chronicle, &paths);
    history_free(&chronicle);
    free(paths.at);
    return status;
}
