/* What a run owes to the site file and to --link-rate. */
#include "perf/judge/coverage.h"
#include "perf/rules/site.h"

#define UNBOUND                                                                                    \
    "no test checked it: that takes a bandwidth test between two hosts, with messages of 64 KiB "  \
    "or more"
#define CONTRACT_SIZE_MIN (64 << 10)

/* Whether the user's options have left no row that a contract could bind. */
static bool is_narrowed(const struct judge *judge, bool some_bound)
{
    const struct rules *rules = &judge->result->rules;
    bool collectives = false;
    for (size_t i = 0; !some_bound && i < judge->spec.count; i++) {
        const struct test *test = &judge->spec.rows[i].test;
        collectives |= is_collective(test) && metric_dimension(test->metric) == DIM_BANDWIDTH;
        for (unsigned size = 0;
             test->ends == 2 && !test->background &&
             metric_dimension(test->metric) == DIM_BANDWIDTH && size < test->size.count;
             size++)
            if (test->size.at[size] >= CONTRACT_SIZE_MIN)
                return false;
    }
    return collectives || rules->rows_left_out.count > 0 ||
           names_have(rules->narrowed, intern("size"));
}

static void cover_contract(const struct judge *judge, struct coverage *coverage,
                           const struct fabric *fabric, const char *what)
{
    /* Once some network is held to its rate, the rows that are left may just not be for another. */
    const bool narrowed = is_narrowed(judge, g_hash_table_size(judge->limits.bound_fabrics) > 0);
    /* The site file's own rates come before --link-rate. */
    const bool displaced = !fabric && g_hash_table_size(judge->limits.bound_fabrics) > 0;
    const struct gap gap = {
        .what = what,
        .reason = intern(
            displaced ? "the site file gives every tested network another rate; change it there"
                      : UNBOUND)};
    if (g_hash_table_contains(judge->limits.bound_fabrics, fabric))
        coverage_meet(coverage);
    else if (!displaced && (narrowed || is_comparison(judge->result)))
        coverage_waive(coverage, gap);
    else
        coverage_miss(coverage, gap);
}

static bool is_held_to_contract(const struct limit_finder *finder, const struct rail *rail)
{
    for (unsigned i = 0; i < finder->found->len; i++) {
        const struct limits *limits = finder->found->pdata[i];
        if (limits->under_contract && limits->rail == rail->name)
            return true;
    }
    return false;
}

/* One rail's bandwidth does not prove another's. */
static void cover_rail_contracts(const struct judge *judge, struct coverage *coverage)
{
    const struct limit_finder *finder = &judge->limits;
    EACH(rail, judge->result->rails) {
        const struct fabric *fabric = site_rail_fabric(&judge->result->rules.site, rail);
        if (!rail->rows.count || !rail->owed || !fabric || fabric->untested ||
            !g_hash_table_contains(finder->bound_fabrics, fabric) ||
            is_held_to_contract(finder, rail))
            continue;
        coverage_miss(coverage,
                      (struct gap){nullptr, rail->name, intern_format("the rate of %s", rail->name),
                                   intern(UNBOUND)});
    }
}

static bool is_left_out(const struct result *result, const struct fabric *fabric)
{
    bool left_out = false;
    EACH(rail, result->rails)
        if (site_rail_fabric(&result->rules.site, rail) == fabric) {
            if (rail->rows.count > 0)
                return false;
            left_out |= rail->waived != nullptr;
        }
    return left_out;
}

/* A retest needs only its suspects and some partners. */
static struct names missing_hosts(const struct result *result)
{
    struct host_list known = {};
    EACH(host, result->hosts)
        *PUSH(known) = (struct host){host->name};
    EACH(name, result->retest.absent)
        *PUSH(known) = (struct host){*name};
    const struct names missing = site_missing_hosts(&result->rules.site, known);
    free(known.at);
    return missing;
}

/* Only pairs that run at once, from one half of the hosts to the other, load the uplinks. */
static void cover_load(const struct result *result, struct coverage *coverage)
{
    const enum pairing pairing = result->rules.pairing;
    const bool limited = result->concurrency > 0 &&
                         (size_t)result->concurrency < result->hosts.count / 2 &&
                         pairing != PAIRING_BISECTION && pairing != PAIRING_INCAST;
    const bool loads =
        pairing == PAIRING_COVER || pairing == PAIRING_ALL || pairing == PAIRING_BISECTION;
    const char *why =
        limited ? intern_format("--concurrency %d does not load it", (int)result->concurrency)
                : intern_format("--pairs %s does not load it", pairing_names[pairing]);
    bool planned = false;
    EACH(fabric, result->rules.site.fabrics)
        if (fabric->oversubscription > 0 && !fabric->untested && (limited || !loads)) {
            planned = true;
            coverage_waive(coverage, (struct gap){.what = intern_format(
                                                      "the oversubscription of %s", fabric->name),
                                                  .reason = why});
        }
    if (limited && !planned)
        coverage_waive(coverage,
                       (struct gap){.what = intern("the fabric under full load"), .reason = why});
}

bool cover_site(const struct judge *judge, struct coverage *coverage)
{
    const struct rules *rules = &judge->result->rules;
    const struct names missing = missing_hosts(judge->result);
    bool restated = false;
    EACH(name, missing)
        coverage_miss(coverage,
                      (struct gap){*name, nullptr, *name,
                                   intern("the site file lists it, but it is not in this job")});
    free(missing.at);
    EACH(fabric, rules->site.fabrics) {
        restated |= fabric->rate == rules->link_rate;
        if (fabric->untested || is_left_out(judge->result, fabric))
            continue;
        if (fabric->rate > 0)
            cover_contract(judge, coverage, fabric, intern_format("the rate of %s", fabric->name));
        EACH(port, judge->result->hosts.at[0].ports)
            if (fabric->mtu && !port->mtu && site_fabric(&rules->site, port->device) == fabric)
                coverage_waive(coverage,
                               (struct gap){.what = intern_format("the MTU of %s", fabric->name),
                                            .reason = intern("the kernel does not show it")});
    }
    if (rules->link_rate > 0 && !restated)
        cover_contract(judge, coverage, nullptr, intern("--link-rate"));
    cover_rail_contracts(judge, coverage);
    cover_load(judge->result, coverage);
    if (judge->limits.paths_capped)
        coverage_waive(
            coverage,
            (struct gap){
                .what =
                    intern_format("each hashed path's TCP above %g Gb/s", CONNECTION_RATE * 8e-9),
                .reason = intern("a path is tried with one connection, which may carry no more")});
    return missing.count > 0;
}
