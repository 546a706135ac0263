/* `check` and `report`: one stored run, judged again or as it stands. */
#include "perf/cli/commands.h"
#include "perf/cli/given.h"
#include "perf/cli/review.h"
#include "perf/model/rails.h"

/* `check` asks for a verdict, even if the run did not. What it says of the rules replaces the run's
 * own, so an incomplete result can no longer be resumed. */
static bool take_rules(struct result *result, const struct options *options, struct err *err)
{
    struct rules *rules = &result->rules;
    rules->limits_in_cases &= !rules->measure_only && !option_value(options, OPTION_ENVELOPE);
    if (!result->complete) {
        json_decref(result->options);
        result->options = nullptr;
    }
    if (option_value(options, OPTION_SITE) && result->rails.count == 0)
        result->rails = rails_find(result->hosts);
    return rules_take_options(rules, options, err);
}

static enum status review_stored(const struct options *options, bool judging)
{
    struct reports reports = named_outputs(options);
    struct names inputs = named_inputs(options);
    struct stored stored = {};
    struct err err;
    bool ok = (json_array_size(options->operands) == 1 ||
               fail(&err, "usage: %s", command_table[options->command].usage)) &&
              stored_open(&stored, text_at(options->operands, 0), &err);
    *PUSH(inputs) = stored.path;
    ok = ok && (!judging || take_rules(&stored.header, options, &err));
    add_envelope_inputs(&inputs, &stored.header.rules);
    ok = ok && reports_check(&reports, inputs, &err);
    /* A journal has no verdict yet. */
    enum status status = ok ? review(&stored.header, &stored, &reports, judging || stored.journal)
                            : complain(&err, STATUS_USAGE);
    if (!judging && stored.journal && status != STATUS_USAGE && !reports.failed)
        status = STATUS_OK;
    free(inputs.at);
    stored_close(&stored);
    return status;
}

enum status command_check(const struct options *options)
{
    return review_stored(options, true);
}

enum status command_report(const struct options *options)
{
    return review_stored(options, false);
}
