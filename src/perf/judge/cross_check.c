#include "perf/judge/cross_check.h"

#include "perf/judge/evidence.h"
#include "perf/judge/judge.h"
#include "perf/judge/layers.h"
#include "perf/model/rails.h"

#include <math.h>
#include <string.h>

#define PARTNERS 2
#define OTHERS 4 /* of a group's flows that no end explains */
/* UCX is this much slower than verbs, at least, before it is blamed. A port just at its limit may
 * pass through one and fail through the other. */
#define MARGIN_RATE 1.05
#define MARGIN_TIME 1.25

static bool is_on_rdma(const struct result *result, const struct case_result *c)
{
    const struct rail *rail = rail_named(result, flow_rail(&c->total));
    return rail && rail->kind == DEVICE_RDMA && !c->same_host;
}

static bool is_checkable(const struct result *result, const struct case_result *like)
{
    return result_blames(result) && !like->over && !like->background && !case_is_collective(like) &&
           transport_is(like->transport, ON_UCX | ON_MPI) && is_on_rdma(result, like);
}

static const char *software_of(const struct case_result *c)
{
    return c->transport == TRANSPORT_mpi ? "MPI" : "UCX";
}

static void *key_of(const struct case_result *c, const char *tl, const char *from, const char *to)
{
    const uint64_t parts[] = {
        (uint64_t)c->row.value, (uint64_t)c->size, (uintptr_t)flow_rail(&c->total),
        (uintptr_t)tl,          (uintptr_t)from,   (uintptr_t)to};
    uint64_t hash = 1;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = hash_mix(hash, parts[i]);
    return AS_KEY(hash);
}

/* By key_of(), in which verbs has no tl. */
static GHashTable *index_cases(const struct result *result)
{
    GHashTable *cases = g_hash_table_new(nullptr, nullptr);
    EACH(c, result->events.retests)
        if (c->cross_check)
            g_hash_table_insert(
                cases,
                key_of(c, c->transport == TRANSPORT_verbs ? nullptr : flow_asked(&c->total).tl,
                       flow_host(&c->total, 0), flow_host(&c->total, 1)),
                c);
    return cases;
}

/* Whether a figure is on the wrong side of what the bad flow was held to. */
static bool breaks_limits(const struct cross_check *check, const struct case_result *c)
{
    const struct group *group = check->group;
    const struct trouble *trouble = check->sample->trouble
                                        ? &group->troubles.at[check->sample->trouble - 1]
                                        : &(struct trouble){NAN, NAN};
    const double value = c->total.value;
    return c->total.verdict == VERDICT_FAIL ||
           (case_dimension(c) == DIM_TIME ? value > fmin(trouble->max, group->threshold)
                                          : value < fmax(trouble->min, group->threshold));
}

static bool has_figure(const struct case_result *c)
{
    return c && c->total.value > 0 && c->total.verdict != VERDICT_ERROR;
}

static bool port_is_good(const struct cross_check *check)
{
    return has_figure(check->verbs) && !breaks_limits(check, check->verbs);
}

static bool blames_software(const struct cross_check *check)
{
    if (!port_is_good(check) || !check->again)
        return false;
    if (!has_figure(check->again))
        return isnan(check->sample->value);
    const double ratio = check->again->total.value / check->verbs->total.value;
    return breaks_limits(check, check->again) &&
           (case_dimension(check->again) == DIM_TIME ? ratio > MARGIN_TIME
                                                     : 1 / ratio > MARGIN_RATE);
}

/* Of an end that blame has named, or of all other flows of the group. */
struct account {
    bool guilty;
    unsigned checks, cleared;
};

struct search {
    const struct groups *groups;
    const struct group *group;
    struct account *accounts; /* two for each host, and then one for the rest */
    bool unexplained;         /* there is too little that is good to blame any part */
};

static size_t end_number(const struct group *group, uint32_t host, unsigned side)
{
    return 2 * (size_t)host + (group->both_ways ? 0 : side);
}

static struct account *account_of(const struct search *search, const struct sample *sample,
                                  int side)
{
    return &search->accounts[side < 0
                                 ? 2 * search->groups->hosts.count
                                 : end_number(search->group, sample->hosts[side], (unsigned)side)];
}

/* A flow between two named ends would say nothing of either, and verbs would not meet the same
 * hashed path or the same crowd. */
static void choose_flows(struct search *search, GHashTable *cases, struct cross_checks *checks)
{
    const struct group *group = search->group;
    g_autoptr(GHashTable) chosen = g_hash_table_new(nullptr, nullptr);
    EACH(sample, group->samples) {
        const bool bad =
            sample->outlier || sample->verdict == VERDICT_FAIL || sample->verdict == VERDICT_ERROR;
        if (!bad || sample->pooled || sample->known || sample->hashed || sample->crowded ||
            !(sample->explained || search->unexplained))
            continue;
        const bool guilty[] = {account_of(search, sample, 0)->guilty,
                               account_of(search, sample, 1)->guilty};
        const int side = guilty[0] ? 0 : guilty[1] ? 1 : -1;
        const char *from = search->groups->hosts.at[sample->hosts[0]],
                   *to = search->groups->hosts.at[sample->hosts[1]];
        struct account *account = account_of(search, sample, side);
        void *key = key_of(&group->like, nullptr, from, to);
        if ((guilty[0] && guilty[1]) || account->checks == (side < 0 ? OTHERS : PARTNERS) ||
            !g_hash_table_add(chosen, key))
            continue;
        struct cross_check *check = PUSH(*checks);
        *check = (struct cross_check){
            group, sample, side, g_hash_table_lookup(cases, key),
            g_hash_table_lookup(cases,
                                key_of(&group->like, flow_asked(&group->like.total).tl, from, to))};
        account->checks++;
        account->cleared += blames_software(check);
    }
}

struct cross_checks cross_checks_find(const struct result *result, const struct groups *groups,
                                      const struct blame *blame)
{
    g_autoptr(GHashTable) cases = index_cases(result);
    struct cross_checks checks = {};
    EACH(group, *groups) {
        if (!is_checkable(result, &group->like))
            continue;
        g_autofree struct account *accounts =
            xcalloc(2 * groups->hosts.count + 1, sizeof *accounts);
        struct search search = {groups, group, accounts, group->hosts < 3};
        EACH(finding, blame->findings) {
            search.unexplained |= finding->group == group && finding->kind == FOUND_EVERYWHERE;
            if (finding->group == group && finding->kind == FOUND_END)
                accounts[end_number(group, finding->hosts[0], finding->receiving != group->pulled)]
                    .guilty = true;
        }
        const size_t first = checks.count;
        choose_flows(&search, cases, &checks);
        for (struct cross_check *check = checks.at + first; check < checks.at + checks.count;
             check++) {
            const struct account *account = account_of(&search, check->sample, check->guilty_side);
            check->clears = account->cleared == account->checks;
        }
    }
    return checks;
}

struct retests cross_checks_due(struct cross_checks checks, const struct groups *groups)
{
    struct retests due = {};
    EACH(check, checks) {
        const struct sample *sample = check->sample;
        if (!check->verbs || (!check->again && port_is_good(check)))
            *PUSH(due) = (struct retest){
                &check->group->like,
                {groups->hosts.at[sample->hosts[0]], groups->hosts.at[sample->hosts[1]]},
                {sample->slots[0], sample->slots[1]},
                .through_verbs = !check->verbs};
    }
    return due;
}

static bool speaks_of(const struct cross_check *check, const struct finding *finding)
{
    const struct group *group = check->group;
    if (finding->group != group || finding->kind == FOUND_SOUND_END ||
        finding->kind == FOUND_FINE_ALONE ||
        (finding->kind == FOUND_END) != (check->guilty_side >= 0))
        return false;
    return finding->kind != FOUND_END ||
           end_number(group, finding->hosts[0], finding->receiving != group->pulled) ==
               end_number(group, check->sample->hosts[check->guilty_side],
                          (unsigned)check->guilty_side);
}

void cross_checks_acquit(struct cross_checks checks, struct blame *blame)
{
    EACH(check, checks) {
        size_t kept = 0;
        if (!check->clears)
            continue;
        EACH(finding, blame->findings)
            if (!speaks_of(check, finding))
                blame->findings.at[kept++] = *finding;
        blame->findings.count = kept;
    }
}

static const char *figure_of(const struct cross_check *check, const struct case_result *c)
{
    return intern(format_noted(case_quantity(&check->group->like, c->total.value)).text);
}

/* Slow software slows each collective that its host is in. */
static void add_collectives(struct suspect *suspect, const struct groups *groups, uint32_t host)
{
    EACH(group, *groups)
        for (size_t i = 0; case_is_collective(&group->like) && i < group->samples.count; i++)
            if (group->samples.at[i].hosts[0] == host &&
                (group->samples.at[i].outlier || is_trouble(group->samples.at[i].verdict)))
                names_add(&suspect->tests, group->like.name);
}

static void name_software(const struct cross_check *check, const struct groups *groups,
                          struct result *result)
{
    const struct case_result *verbs = check->verbs;
    const char *layer = software_of(check->again);
    const char *host =
        check->guilty_side < 0 ? nullptr : flow_host(&verbs->total, (unsigned)check->guilty_side);
    struct suspect *suspect = software_suspect(&result->summary, layer, host);
    const char *again =
        has_figure(check->again)
            ? intern_format("reads %s", figure_of(check, check->again))
            : intern_format("ends in an error (%s)", or_empty(check->again->total.reason));
    if (!suspect->reason)
        suspect->reason = intern_format("the port is sound, and the software above it is not: "
                                        "\"%s\" reads %s through verbs, and through %s it %s",
                                        verbs->name, figure_of(check, verbs), layer, again);
    if (!names_have(suspect->tests, verbs->name)) {
        *PUSH(suspect->readings) = reading_of(result, groups, check->group, check->sample);
        *PUSH(suspect->evidence) =
            intern_format("\"%s\" failed through %s, passed through verbs alone on the same ports, "
                          "and then failed through %s again.",
                          verbs->name, layer, layer);
    }
    names_add(&suspect->tests, verbs->name);
    if (host)
        add_collectives(suspect, groups, check->sample->hosts[check->guilty_side]);
    for (unsigned side = 0; side < 2; side++)
        names_add(&suspect->hosts, host ? host : flow_host(&verbs->total, side));
}

/* What a check that did not clear the port has to say, as a clause; or nullptr. */
static const char *port_remark(const struct cross_check *check)
{
    const struct case_result *verbs = check->verbs;
    if (!has_figure(verbs))
        return intern_format("\"%s\" could not be run through verbs alone%s: %s", verbs->name,
                             isnan(check->sample->value) ? " either" : "",
                             or_empty(verbs->total.reason));
    if (port_is_good(check))
        return nullptr;
    return intern_format("\"%s\" reads %s through verbs alone, so the %s is slow, and "
                         "not the software above it",
                         verbs->name, figure_of(check, verbs),
                         check->guilty_side < 0 ? "port or the fabric" : "port");
}

static bool has_remark(struct names remarks, const char *test)
{
    g_autofree char *start = xformat("\"%s\" ", test);
    EACH(remark, remarks)
        if (g_str_has_prefix(*remark, start) && strstr(*remark, "through verbs"))
            return true;
    return false;
}

void cross_checks_report(struct cross_checks checks, const struct groups *groups,
                         struct result *result)
{
    struct summary *summary = &result->summary;
    struct suspect_index index = suspect_index_make(summary->suspects);
    EACH(check, checks) {
        const char *remark = check->verbs && !check->clears ? port_remark(check) : nullptr;
        if (!remark)
            continue;
        const struct flow *flow = &check->verbs->total;
        struct suspect *suspect =
            suspect_of(&index, (struct flow_ends){check->verbs->name,
                                                  {flow_host(flow, 0), flow_host(flow, 1)},
                                                  {flow_device(flow, 0), flow_device(flow, 1)}});
        struct names *remarks = suspect ? &suspect->evidence : &summary->findings;
        if (!has_remark(*remarks, check->verbs->name))
            *PUSH(*remarks) = suspect ? intern_format("%s.", remark) : remark;
    }
    suspect_index_free(&index);
    EACH(check, checks)
        if (check->clears && check->verbs && check->again)
            name_software(check, groups, result);
}

/* The name of a test of bandwidth below MPI that the host passed both ways on that rail, or
 * nullptr.
 */
static const char *passed_below(const struct groups *groups, const char *rail, uint32_t host)
{
    EACH(group, *groups) {
        const struct case_result *like = &group->like;
        unsigned good = 0, bad = 0;
        if (flow_rail(&like->total) != rail || like->same_host ||
            like->metric != METRIC_BANDWIDTH || !transport_is(like->transport, ON_UCX | ON_VERBS))
            continue;
        EACH(sample, group->samples)
            for (unsigned side = 0; side < 2; side++)
                if (sample->hosts[side] == host && !sample->pooled)
                    *(sample->verdict == VERDICT_PASS && !sample->outlier ? &good : &bad) |=
                        BIT(side);
        if (good == (BIT(0) | BIT(1)) && !bad)
            return like->name;
    }
    return nullptr;
}

void cross_check_culprit(struct suspect *suspect, const struct result *result,
                         const struct groups *groups, const struct group *group, uint32_t host)
{
    const char *passed = passed_below(groups, flow_rail(&group->like.total), host);
    if (!passed || !is_on_rdma(result, &group->like))
        return;
    *PUSH(suspect->evidence) =
        intern_format("Its port is sound: it passed \"%s\" both ways, without MPI.", passed);
    suspect->action = software_action("MPI", suspect->host);
    suspect->kind = SUSPECT_SOFTWARE;
    suspect->layer = intern("MPI");
    suspect->host = suspect->device = nullptr;
}
