#include "perf/cli/retest.h"

#include "perf/cli/terms.h"
#include "perf/judge/differences.h"

/* It takes two to tell a bad end from a bad pair. */
#define PARTNERS 2
#define PAIRS_ADDED_MAX 256
#define UNDONE_MAX 100

/* A row of the command line, with what the earlier run's --set gave it and this one's does not. */
static json_t *settings_as_before(const struct row *row, const json_t *before,
                                  const struct rules *rules, const json_t *set)
{
    json_t *settings = json_copy(row->settings);
    EACH(key, rules->narrowed)
        if (!json_object_get(set, *key) && json_object_get(before, *key))
            json_object_set(settings, *key, json_object_get(before, *key));
    return settings;
}

/* Without a spec on the command line, the rows are those that were stored. */
static bool take_rows(const struct result *earlier, struct job *job, bool named, struct err *err)
{
    struct stored_row_list rows = {};
    struct spec spec = {};
    EACH(row, earlier->spec)
        if (!named)
            record_copy(stored_row_record(), PUSH(rows), row);
    for (size_t i = 0; named && i < job->spec.count; i++) {
        const struct row *row = &job->spec.rows[i];
        const json_t *before = nullptr;
        EACH(old, earlier->spec)
            if (g_strcmp0(get_text(old->settings, "name"), row->test.name) == 0 &&
                (!before || old->origin == intern(row->origin)))
                before = old->settings;
        if (before || !names_have(earlier->rules.rows_left_out, intern(row->test.name)))
            *PUSH(rows) = (struct stored_row){
                intern(row->origin), intern(row->limit_origin),
                settings_as_before(row, before, &earlier->rules, job->selection.set)};
    }
    const bool ok = spec_restore(&spec, rows, err) &&
                    (spec.count > 0 || fail(err, "it ran none of these rows"));
    stored_row_list_clear(&rows);
    EACH(name, job->rules.rows_left_out)
        names_add(&spec.left_out, *name);
    spec.pairs = named ? job->spec.pairs : pairing_names[earlier->rules.pairing];
    spec_free(&job->spec);
    job->spec = spec;
    return ok;
}

bool retest_open(struct retest_choice *choice, const char *path, struct job *job,
                 const struct options *options, struct err *err)
{
    const struct result *earlier = &choice->earlier.header;
    const bool named = json_array_size(options->operands) + json_array_size(options->ucx_words) > 0;
    if (option_value(options, OPTION_RESUME))
        return fail(err, "give either --retest or --resume; to go on from a retest that broke off, "
                         "start it again");
    if (!named && (json_object_size(job->selection.set) || json_array_size(job->selection.only) ||
                   json_array_size(job->selection.skip)))
        return fail(err, "--retest: to choose or change rows, name their spec too");
    if (!stored_open(&choice->earlier, path, err))
        return false;
    rules_clear(&job->rules);
    record_copy(rules_record(), &job->rules, &earlier->rules);
    job->rules.judged_on = nullptr;
    const bool ok =
        terms_are_stored(earlier, err) &&
        (!earlier->retest.of ||
         fail(err, "it is itself a retest; retest %s again, or what `perftest merge` makes of both",
              earlier->retest.of)) &&
        take_rows(earlier, job, named, err);
    if (!ok)
        return fail_within(err, "cannot retest %s: ", path);
    if (!rules_take_options(&job->rules, options, err))
        return false;
    job->rules.measure_only |= earlier->rules.measure_only;
    return true;
}

const char *retest_option(const struct retest_choice *choice, enum option_id id)
{
    const json_t *values = json_object_get(choice->earlier.header.options, option_names[id]);
    return json_string_value(json_array_get(values, json_array_size(values) - 1));
}

/* Returns false for a case of a row that this run does not have. */
static bool renumber(const struct retest_choice *choice, struct case_result *c)
{
    const size_t row = (size_t)c->row.value;
    c->row.value = row < choice->rows.count ? choice->rows.at[row] : -1;
    return c->row.value >= 0;
}

static void *test_key(const struct case_result *c)
{
    return AS_KEY(hash_mix(case_identity(c, nullptr).test, (uint64_t)c->row.value));
}

static bool match_rows(struct retest_choice *choice, const struct result *result, struct err *err)
{
    struct ints numbers = {};
    const bool ok = terms_match_rows(&choice->earlier.header, result, &numbers, err);
    while (choice->rows.count < choice->earlier.header.spec.count)
        *PUSH(choice->rows) = -1;
    EACH(number, numbers)
        choice->rows.at[*number] = number - numbers.at;
    free(numbers.at);
    return ok;
}

static void want_parts(struct retest_choice *choice, const struct result *result)
{
    const struct result *earlier = &choice->earlier.header;
    g_autoptr(GHashTable) before = g_hash_table_new(nullptr, nullptr);
    part_set_add_blamed(&choice->blamed, earlier);
    part_set_add_blamed(&choice->wanted, earlier);
    /* Whoever mends one port may knock another. */
    EACH(host, earlier->summary.drain)
        part_set_add(&choice->wanted, *host, nullptr);
    EACH(host, earlier->hosts)
        g_hash_table_insert(before, (void *)host->name, host);
    EACH(host, result->hosts) {
        const struct host *old = g_hash_table_lookup(before, host->name);
        if (old && differences_in_software(old, host))
            part_set_add(&choice->wanted, host->name, nullptr);
    }
}

/* Returns whether any of the case's ends was not among them yet. */
static bool add_ends(GHashTable *ends, const struct case_result *c)
{
    const struct flow_list flows = case_flows(c);
    bool fresh = false;
    EACH(flow, flows)
        for (size_t end = 0; end < end_count(c, flow); end++)
            fresh |= g_hash_table_add(ends, end_key(c, flow, end));
    return fresh;
}

static void take_case(struct retest_choice *choice, const struct case_result *c)
{
    const struct result *earlier = &choice->earlier.header;
    const bool open = is_trouble(c->total.verdict) || is_named_pair(earlier, &c->total);
    g_hash_table_add(open ? choice->open : choice->settled, case_key(c));
    if (!open)
        add_ends(choice->settled, c);
    if (fails_in_company(c, earlier, choice->blamed))
        g_hash_table_add(choice->open, test_key(c));
}

bool retest_start(struct retest_choice *choice, const struct result *result, struct err *err)
{
    struct stored *earlier = &choice->earlier;
    if (!terms_match(&earlier->header, result, err) || !match_rows(choice, result, err))
        return fail_within(err, "cannot retest %s: ", earlier->path);
    choice->settled = g_hash_table_new(nullptr, nullptr);
    choice->open = g_hash_table_new(nullptr, nullptr);
    choice->partners = g_hash_table_new(nullptr, nullptr);
    choice->chosen = g_hash_table_new(nullptr, nullptr);
    want_parts(choice, result);
    for (struct case_result c; stored_next(earlier, &c, err); case_result_clear(&c))
        if (renumber(choice, &c))
            take_case(choice, &c);
    /* Blame may have met a bad pair that was not in the plan. */
    EACH(c, earlier->header.events.retests)
        if (renumber(choice, c) && shows_bad_pair(&earlier->header, c))
            g_hash_table_add(choice->open, case_key(c));
    return !earlier->failed;
}

static unsigned partners_of(const struct retest_choice *choice, const void *end)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(choice->partners, end));
}

/* Each case of such a plan may be the only one through some link. */
static bool proves_links(const struct rules *rules)
{
    return rules->pairing == PAIRING_COVER && rules->topology.count > 0;
}

static bool is_due(const struct retest_choice *choice, const struct case_result *planned)
{
    const struct flow_list flows = case_flows(planned);
    bool blamed = false;
    EACH(flow, flows) {
        for (size_t end = 0; end < end_count(planned, flow); end++) {
            const void *key = end_key(planned, flow, end);
            const unsigned needed = part_set_has_end(choice->wanted, planned, flow, end)
                                        ? PARTNERS
                                        : !g_hash_table_contains(choice->settled, key);
            if (partners_of(choice, key) < needed)
                return true;
        }
        blamed |= part_set_has_any_end(choice->blamed, planned, flow);
    }
    return g_hash_table_contains(choice->open, test_key(planned)) ||
           (proves_links(&choice->earlier.header.rules) &&
            !g_hash_table_contains(choice->settled, case_key(planned))) ||
           (!blamed && (g_hash_table_contains(choice->open, case_key(planned)) ||
                        (!stored_is_complete(&choice->earlier) &&
                         !g_hash_table_contains(choice->settled, case_key(planned)))));
}

bool retest_wants(struct retest_choice *choice, const struct case_result *planned)
{
    const struct flow_list flows = case_flows(planned);
    if (g_hash_table_contains(choice->chosen, case_key(planned)))
        return true;
    if (!is_due(choice, planned))
        return false;
    g_hash_table_add(choice->chosen, case_key(planned));
    successors_add(&choice->coming, planned, 0);
    EACH(flow, flows)
        for (size_t end = 0; end < end_count(planned, flow); end++) {
            void *key = end_key(planned, flow, end);
            if (!part_set_has_end(choice->blamed, planned, flow, !end) ||
                !part_set_has_end(choice->wanted, planned, flow, end))
                g_hash_table_insert(choice->partners, key,
                                    GUINT_TO_POINTER(partners_of(choice, key) + 1));
        }
    return true;
}

static bool is_coming(const struct retest_choice *choice, const struct case_result *c)
{
    return c->row.value >= 0 && successor_of(choice->coming, c, choice->blamed) != NO_SUCCESSOR;
}

/* Each has a step of its own. */
static void add_pair(const struct retest_choice *choice, const struct case_result *c,
                     const struct plan *plan, struct pairs *pairs, size_t first)
{
    const struct cluster *cluster = plan->cluster;
    struct pair pair = {.step = plan->pairing_steps + (unsigned)(pairs->count - first),
                        .added = true};
    for (unsigned side = 0; side < 2; side++)
        pair.ranks[side] =
            cluster_rank(cluster, flow_host(&c->total, side), flow_slot(&c->total, side));
    if (c->row.value < 0 || c->total.hosts.count != 2 || case_is_collective(c) ||
        pair.ranks[0] < 0 || pair.ranks[1] < 0 || pairs->count == first + PAIRS_ADDED_MAX ||
        is_coming(choice, c))
        return;
    for (size_t i = first; i < pairs->count; i++)
        if (memcmp(pairs->at[i].ranks, pair.ranks, sizeof pair.ranks) == 0)
            return;
    *PUSH(*pairs) = pair;
}

bool retest_add_pairs(struct retest_choice *choice, const struct plan *plan, struct pairs *pairs)
{
    struct stored *earlier = &choice->earlier;
    const size_t first = pairs->count;
    if (pairs->together)
        return false;
    for (size_t i = 0; i < earlier->offsets.count; i++) {
        struct case_result c;
        stored_reread(earlier, i, &c);
        if (renumber(choice, &c) && is_trouble(c.total.verdict))
            add_pair(choice, &c, plan, pairs, first);
        case_result_clear(&c);
    }
    EACH(c, earlier->header.events.retests)
        if (shows_bad_pair(&earlier->header, c))
            add_pair(choice, c, plan, pairs, first);
    return pairs->count > first;
}

static void note_undone(struct result *result, const char *host, const char *what)
{
    const struct gap gap = {
        host, nullptr, what,
        intern_format("it did not pass in %s, and this job does not repeat it", result->retest.of)};
    EACH(other, result->retest.undone)
        if (other->what == what)
            return;
    if (result->retest.undone.count < UNDONE_MAX)
        *PUSH(result->retest.undone) = gap;
}

static void note_case_undone(struct result *result, const struct case_result *c)
{
    const char *from = or_empty(flow_host(&c->total, 0)), *to = or_empty(flow_host(&c->total, 1));
    note_undone(result, nullptr,
                c->same_host ? intern_format("\"%s\" on %s", c->name, from)
                : case_has_several_connections(c)
                    ? intern_format("\"%s\" with %zu flows at once, among them from %s", c->name,
                                    c->flows.count, from)
                    : intern_format("\"%s\" from %s to %s", c->name, from, to));
}

static void note_absent_hosts(const struct stored *earlier, struct result *result)
{
    g_autoptr(GHashTable) present = g_hash_table_new(nullptr, nullptr);
    EACH(host, result->hosts)
        g_hash_table_add(present, (void *)host->name);
    EACH(host, earlier->header.hosts) {
        if (g_hash_table_contains(present, host->name))
            continue;
        bool open =
            !stored_is_complete(earlier) || names_have(earlier->header.summary.drain, host->name);
        EACH(fault, earlier->header.summary.faults)
            open |= fault->host == host->name;
        if (open)
            note_undone(result, host->name, host->name);
        *PUSH(result->retest.absent) = host->name;
    }
}

/* One good case of each end is enough to prove a partner, and to give the fleet its median. */
bool retest_finish(struct retest_choice *choice, struct result *result, struct err *err)
{
    struct stored *earlier = &choice->earlier;
    g_autoptr(GHashTable) shown = g_hash_table_new(nullptr, nullptr);
    const bool alike = terms_load_alike(&earlier->header, result);
    result->retest.of = intern(earlier->path);
    result->retest.started = earlier->header.started;
    note_absent_hosts(earlier, result);
    for (size_t i = 0; i < earlier->offsets.count; i++) {
        struct case_result c;
        stored_reread(earlier, i, &c);
        const bool ours = renumber(choice, &c);
        const bool stays = !is_coming(choice, &c);
        if (is_trouble(c.total.verdict) &&
            (stays || (!alike && fails_in_company(&c, &earlier->header, choice->blamed))))
            note_case_undone(result, &c);
        else if (ours && stays && add_ends(shown, &c))
            record_copy(case_result_record(), PUSH(result->retest.standing), &c);
        case_result_clear(&c);
    }
    EACH(c, earlier->header.events.retests)
        if (shows_bad_pair(&earlier->header, c) && !is_coming(choice, c))
            note_case_undone(result, c);
    if (g_hash_table_size(choice->chosen) > 0)
        return true;
    if (result->retest.undone.count > 0)
        return fail(err, "cannot retest %s: %s did not pass, and this job has no case for it",
                    earlier->path, result->retest.undone.at->what);
    if (!earlier->header.complete)
        return fail(err,
                    "there is nothing to retest, but the run of %s broke off; repeat its command "
                    "with --resume",
                    earlier->path);
    return fail(err, "there is nothing to retest: no case of %s failed, and it blames no port",
                earlier->path);
}

void retest_close(struct retest_choice *choice)
{
    stored_close(&choice->earlier);
    part_set_free(&choice->blamed);
    part_set_free(&choice->wanted);
    successors_free(&choice->coming);
    free(choice->rows.at);
    hash_table_free(choice->settled);
    hash_table_free(choice->open);
    hash_table_free(choice->partners);
    hash_table_free(choice->chosen);
}
