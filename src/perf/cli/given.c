#include "perf/cli/given.h"

#include "perf/rules/envelope.h"
#include "perf/rules/site.h"
#include "perf/topology/routes.h"

#include <string.h>

static_assert(OPTION_DRAIN - OPTION_JSON == FORMAT_DRAIN,
              "the outputs' options are in the order of enum format");

static bool take_link_rate(struct rules *rules, const char *text, struct err *err)
{
    struct quantity rate;
    if (!parse_quantity(text, &rate, err))
        return fail_within(err, "--link-rate: ");
    rules->link_rate = rate.value;
    rules->link_notation = rate.notation;
    return (rate.dimension == DIM_BANDWIDTH && rate.value > 0) ||
           fail(err, "--link-rate: \"%s\" is not a bandwidth, such as 200Gb/s", text);
}

/* --envelope adds up, so a user may expect these to. */
static bool check_given_once(const struct options *options, struct err *err)
{
    static const enum option_id ids[] = {OPTION_LINK_RATE, OPTION_SITE, OPTION_TOPOLOGY,
                                         OPTION_ROUTES};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        for (size_t j = 0; j < json_array_size(options->values[ids[i]]); j++)
            if (strcmp(text_at(options->values[ids[i]], j), option_value(options, ids[i])) != 0)
                return fail(err, "--%s is given as both %s and %s; give only one",
                            option_names[ids[i]], text_at(options->values[ids[i]], j),
                            option_value(options, ids[i]));
    return true;
}

/* The last --envelope comes first, and those that a spec names stay, after them. */
static bool take_envelopes(struct rules *rules, const json_t *names, struct err *err)
{
    struct envelopes old = rules->envelopes;
    bool ok = true;
    rules->envelopes = (struct envelopes){};
    rules->judged_on = day_of(timestamp());
    for (size_t i = json_array_size(names); ok && i-- > 0;)
        ok = envelopes_load(&rules->envelopes, text_at(names, i), err);
    EACH(envelope, old.files)
        if (envelope->of_spec)
            record_copy(envelope_record(), PUSH(rules->envelopes.files), envelope);
    envelopes_clear(&old);
    return ok;
}

bool rules_take_options(struct rules *rules, const struct options *options, struct err *err)
{
    const char *link_rate = option_value(options, OPTION_LINK_RATE),
               *site = option_value(options, OPTION_SITE),
               *topology = option_value(options, OPTION_TOPOLOGY),
               *routes = option_value(options, OPTION_ROUTES);
    const json_t *envelopes = options->values[OPTION_ENVELOPE];
    if (json_array_size(envelopes) > 0 && !take_envelopes(rules, envelopes, err))
        return false;
    rules->measure_only = option_value(options, OPTION_MEASURE_ONLY);
    return check_given_once(options, err) &&
           (!link_rate || take_link_rate(rules, link_rate, err)) &&
           (!site || site_load(&rules->site, site, err)) &&
           (!topology || topology_load(&rules->topology, topology, err)) &&
           (!routes || routes_read(&rules->routes, topology, routes, err));
}

bool rules_for_comparing(struct rules *rules, const struct options *options, struct err *err)
{
    const json_t *envelopes = options->values[OPTION_ENVELOPE];
    struct rules run = *rules;
    record_init(rules_record(), rules);
    record_copy(envelopes_record(), &rules->envelopes, &run.envelopes);
    EACH(fabric, run.site.fabrics)
        *PUSH(rules->site.fabrics) = (struct fabric){fabric->name, fabric->devices};
    rules->judged_on = day_of(timestamp());
    rules_clear(&run);
    if (!option_tolerance(options, &rules->tolerance, err) ||
        (json_array_size(envelopes) > 0 && !take_envelopes(rules, envelopes, err)))
        return false;
    return envelopes_keep_allowances(&rules->envelopes) > 0 || json_array_size(envelopes) == 0 ||
           fail(err,
                "--envelope: %s takes only tolerance and expect from an envelope, and %s has "
                "neither; `perftest check` holds a run to limits",
                command_names[options->command], text_at(envelopes, 0));
}

void add_envelope_inputs(struct names *inputs, const struct rules *rules)
{
    EACH(envelope, rules->envelopes.files)
        if (!envelope->is_shipped)
            *PUSH(*inputs) = envelope->name;
}

void add_inputs(struct names *inputs, const json_t *paths)
{
    for (size_t i = 0; i < json_array_size(paths); i++)
        *PUSH(*inputs) = intern(text_at(paths, i));
}

struct names named_inputs(const struct options *options)
{
    static const enum option_id files[] = {OPTION_ENVELOPE, OPTION_TOPOLOGY, OPTION_SITE,
                                           OPTION_PAIRS,    OPTION_A_WORKER, OPTION_B_WORKER,
                                           OPTION_ROUTES,   OPTION_RETEST};
    struct names inputs = {};
    add_inputs(&inputs, options->operands);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        add_inputs(&inputs, options->values[files[i]]);
    return inputs;
}

struct reports named_outputs(const struct options *options)
{
    struct reports reports = {};
    for (enum format format = 0; format < FORMAT_COUNT; format++)
        reports.paths[format] = option_value(options, OPTION_JSON + format);
    if (options->command == COMMAND_MERGE && option_value(options, OPTION_OUTPUT))
        reports.paths[FORMAT_JSON] = option_value(options, OPTION_OUTPUT);
    return reports;
}
