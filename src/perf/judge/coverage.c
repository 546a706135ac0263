#include "perf/judge/coverage.h"

#include "perf/judge/scope.h"
#include "perf/model/rails.h"
#include "perf/rules/site.h"

#include <math.h>
#include <string.h>

#define GAPS_MAX 1000

/* What a group shows of one host, as a sender or as a receiver. */
enum proof { PROOF_NONE, PROOF_TRIED, PROOF_MEASURED, PROOF_EXCUSED, PROOF_CLOSE, PROOF_JUDGED };

struct assessment {
    const struct judge *judge;
    const struct result *result;
    struct coverage *coverage;
    size_t hosts;
    struct extent extent;
    bool undone;
};

void coverage_meet(struct coverage *coverage)
{
    coverage->owed++;
    coverage->met++;
}

void coverage_waive(struct coverage *coverage, struct gap gap)
{
    EACH(other, coverage->waived)
        if (memcmp(other, &gap, sizeof gap) == 0)
            return;
    if (coverage->waived.count < GAPS_MAX)
        *PUSH(coverage->waived) = gap;
}

void coverage_miss(struct coverage *coverage, struct gap gap)
{
    coverage->owed++;
    if (coverage->unmet.count < GAPS_MAX)
        *PUSH(coverage->unmet) = gap;
}

static void miss_undone(struct assessment *at, struct gap gap)
{
    at->undone = true;
    coverage_miss(at->coverage, gap);
}

static enum proof proof_of(const struct sample *sample)
{
    switch (sample->verdict) {
    case VERDICT_PASS:
    case VERDICT_FAIL: return PROOF_JUDGED;
    case VERDICT_UNJUDGED: return sample->excused ? PROOF_EXCUSED : PROOF_MEASURED;
    case VERDICT_INCONCLUSIVE: return PROOF_CLOSE;
    default: return PROOF_TRIED;
    }
}

/* Two for each host: as the one that the data leaves, and as the one that it reaches. The caller
 * frees them. */
static unsigned char *proofs_of(const struct assessment *at, const struct group *group)
{
    unsigned char *proofs = xcalloc(2 * at->judge->groups.hosts.count, 1);
    const bool both = group->like.pattern == PATTERN_PINGPONG || group->like.same_host;
    EACH(sample, group->samples)
        for (unsigned side = 0; side < 2; side++)
            for (unsigned way = 0; way < 2; way++) {
                unsigned char *proof = &proofs[2 * sample->hosts[side] + way];
                if (both || way == (side ^ group->pulled))
                    *proof = (unsigned char)MAX(*proof, proof_of(sample));
            }
    return proofs;
}

/* What the rows show of one port, one way. */
struct port_proof {
    enum proof best;
    const char *lacking; /* a row that did not measure it */
};

/* Returns whether any row could run on the rail. */
static bool gather_rail(struct assessment *at, const struct rail *rail, struct port_proof *ports)
{
    bool live = false;
    EACH(row, rail->rows) {
        bool seen = false;
        const char *name =
            (size_t)*row < at->judge->spec.count ? at->judge->spec.rows[*row].test.name : "";
        EACH(group, at->judge->groups) {
            if (group->like.row.value != *row || group->like.same_host ||
                flow_rail(&group->like.total) != rail->name)
                continue;
            seen = true;
            if (group->measured == 0 && group->samples.at->verdict == VERDICT_SKIP)
                continue;
            live = true;
            g_autofree unsigned char *proofs = proofs_of(at, group);
            for (size_t i = 0; i < 2 * at->hosts; i++) {
                ports[i].best = MAX(ports[i].best, proofs[i]);
                if (proofs[i] < PROOF_MEASURED && 2 * group->hosts >= rail->ports.count)
                    ports[i].lacking = name;
            }
        }
        live |= !seen;
        for (size_t i = 0; !seen && i < 2 * at->hosts; i++)
            ports[i].lacking = name;
    }
    return live;
}

static bool pairs_everyone(const struct result *result)
{
    return result->rules.pairing == PAIRING_COVER || result->rules.pairing == PAIRING_ALL ||
           result->rules.pairing == PAIRING_RANDOM || result->rules.pairing == PAIRING_HOST;
}

/* Returns whether the port is proven that way. */
static bool cover_way(struct assessment *at, const struct rail *rail, struct gap gap,
                      struct port_proof proof)
{
    const bool chosen =
        !pairs_everyone(at->result) || (!rail->owed && at->result->rules.pairing == PAIRING_RANDOM);
    if (proof.best == PROOF_JUDGED && !proof.lacking) {
        coverage_meet(at->coverage);
        return true;
    }
    if (chosen && (proof.lacking || proof.best == PROOF_NONE)) {
        coverage_waive(at->coverage, (struct gap){.what = intern("some ports in some direction"),
                                                  .reason = intern_format(
                                                      "--pairs %s leaves them out",
                                                      pairing_names[at->result->rules.pairing])});
    } else if (proof.lacking || proof.best < PROOF_MEASURED) {
        gap.reason = proof.lacking ? intern_format("\"%s\" did not measure it", proof.lacking)
                                   : intern("no test measured it");
        miss_undone(at, gap);
    } else if (proof.best == PROOF_EXCUSED) {
        coverage_waive(at->coverage,
                       (struct gap){.device = rail->name,
                                    .what = rail->name,
                                    .reason = intern("it was measured, but no limit applies")});
    } else {
        gap.reason = intern(
            proof.best == PROOF_CLOSE
                ? "its figure is too close to its limit to call"
                : "it was measured, but has no limit to be judged by; "
                  "give --envelope, or for messages of 64 KiB and up, --link-rate or --site");
        coverage_miss(at->coverage, gap);
    }
    return false;
}

static const char *const one_way =
    "a test with peer_device runs one way, and so does not prove a network";

static const char *why_no_row(const struct spec *spec)
{
    for (size_t i = 0; i < spec->count; i++)
        if (spec->rows[i].test.peer_device)
            return one_way;
    for (size_t i = 0; i < spec->count; i++)
        if (g_ascii_strcasecmp(or_empty(spec->rows[i].test.device), "auto") == 0)
            return "with device: auto, the library chooses among the networks";
    for (size_t i = 0; i < spec->count; i++)
        if (spec->rows[i].test.paths == PATHS_COVER)
            return "none of the selected tests uses it, other than to try hashed paths";
    return "none of the selected tests uses it";
}

/* What the site file orders, only the user can leave out. The file that `check` is given may not be
 * the run's. */
static bool is_still_owed(const struct rail *rail, const struct fabric *fabric, const char *why)
{
    if (fabric && fabric->untested)
        return false;
    return g_str_has_prefix(why, WAIVED_BY_SITE) || (fabric && why == one_way) ||
           (fabric &&
            (rail->rows.count > 0 ? rail->owed : rail->waived && !rail->owed && !fabric->count));
}

/* A collective's figure is no one port's. */
static bool has_pair_row(const struct spec *spec, const struct rail *rail)
{
    EACH(row, rail->rows)
        if ((size_t)*row >= spec->count || !is_collective(&spec->rows[*row].test))
            return true;
    return false;
}

static void cover_rail(struct assessment *at, const struct rail *rail,
                       const struct device *const *ports)
{
    g_autofree struct port_proof *proofs = xcalloc(2 * at->hosts, sizeof *proofs);
    size_t users = 0;
    for (size_t host = 0; host < at->hosts; host++)
        users += port_is_in_use(ports[host]);
    const char *why = rail->rows.count == 0
                          ? rail->waived ? rail->waived : why_no_row(&at->judge->spec)
                      : users < 2 && !rail->owed       ? "no other host has it"
                      : !gather_rail(at, rail, proofs) ? "no host can run the tests on it"
                                                       : nullptr;
    const struct fabric *fabric = site_rail_fabric(&at->result->rules.site, rail);
    if (why && users > 0 && is_still_owed(rail, fabric, why))
        miss_undone(at, (struct gap){
                            nullptr, rail->name, rail->name,
                            intern_format(
                                "it was not measured, since %s%s",
                                g_str_has_prefix(why, WAIVED_BY_SITE) ? "at the time " : "", why)});
    else if (why && (rail->owed || (users > 0 && rail->rows.count > 0) ||
                     (users > (rail->kind != DEVICE_RDMA) && rail->waived)))
        coverage_waive(at->coverage, (struct gap){nullptr, rail->name, rail->name, intern(why)});
    for (size_t host = 0; !why && host < at->hosts; host++) {
        const char *name = at->result->hosts.at[host].name;
        const char *device = ports[host] ? ports[host]->device : rail->name;
        bool proven = true;
        if ((!rail->owed && !port_is_in_use(ports[host])) || names_have(at->result->unpaired, name))
            continue;
        for (unsigned way = 0; way < 2; way++) {
            const struct port_proof proof = proofs[2 * host + way];
            const bool plain = proof.best == PROOF_JUDGED && !proof.lacking;
            proven &= cover_way(
                at, rail,
                (struct gap){name, device,
                             plain ? nullptr
                                   : intern_format("%s %s %s", or_empty(name), or_empty(device),
                                                   way ? "receiving" : "sending")},
                proof);
        }
        if (ports[host] && ports[host]->members > 1)
            cover_bond(&at->judge->groups.paths, name, ports[host], rail->name, at->coverage);
        at->extent.ports++;
        at->extent.ports_proven += proven && has_pair_row(&at->judge->spec, rail);
    }
}

/* What at least half of the hosts measured on their own, every host owes. */
static void cover_own_row(struct assessment *at, const struct group *group)
{
    const struct case_result *like = &group->like;
    g_autofree unsigned char *proofs = proofs_of(at, group);
    const bool common = 2 * group->hosts >= at->hosts - MIN(at->hosts, at->result->unpaired.count);
    for (size_t host = 0; host < at->hosts; host++) {
        const char *name = at->result->hosts.at[host].name;
        const enum proof proof = proofs[2 * host];
        if (proof == PROOF_JUDGED)
            coverage_meet(at->coverage);
        else if (proof >= PROOF_MEASURED)
            coverage_waive(at->coverage,
                           (struct gap){.what = intern_format("\"%s\"", like->name),
                                        .reason = intern(
                                            "it was measured, but has no limit to be judged by")});
        else if (proof == PROOF_TRIED || (common && !names_have(at->result->unpaired, name)))
            miss_undone(at,
                        (struct gap){name, like->total.device,
                                     intern_format("\"%s\" on %s%s%s", like->name, or_empty(name),
                                                   like->total.device ? " " : "",
                                                   or_empty(like->total.device)),
                                     intern("other hosts measured it, and this one did not")});
    }
}

static struct crossings count_crossings(const struct groups *groups)
{
    struct crossings crossings = {};
    EACH(group, *groups)
        EACH(sample, group->samples)
            if (!group->like.same_host && sample->number != RETEST &&
                (!group->teams.count || sample == group->samples.at ||
                 sample[-1].number != sample->number)) {
                crossings.judged += sample->verdict <= VERDICT_INCONCLUSIVE;
                crossings.unjudged += sample->verdict == VERDICT_UNJUDGED;
                crossings.excused += sample->verdict == VERDICT_UNJUDGED && sample->excused;
            }
    return crossings;
}

static void assess(struct assessment *at)
{
    const struct crossings crossings = at->extent.crossings;
    const struct result *result = at->result;
    g_autofree const struct device **ports = rails_ports(result->rails, result->hosts);
    EACH(rail, result->rails)
        if (at->hosts > 1)
            cover_rail(at, rail, ports + (rail - result->rails.at) * at->hosts);
    if (at->extent.ports == 0 && crossings.judged == 0 && crossings.unjudged > crossings.excused)
        coverage_miss(at->coverage,
                      (struct gap){.what = intern("the fabric"),
                                   .reason = intern("no limit applies to any case between hosts")});
    EACH(group, at->judge->groups)
        if (group->measured > 0 && transports[group->like.transport].ends == 1 &&
            group->like.op != OP_HANDOFF && !group->like.a.runs.known)
            cover_own_row(at, group);
    EACH(group, at->judge->groups)
        if (group->apart)
            coverage_waive(
                at->coverage,
                (struct gap){.what = intern_format("all ports at once in \"%s\"", group->like.name),
                             .reason = group->apart});
    if (at->hosts > 0)
        at->undone |= cover_site(at->judge, at->coverage);
    at->extent.links = cover_links(at->judge, at->coverage);
    cover_entries(at->judge, at->coverage);
    EACH(gap, result->retest.undone)
        miss_undone(at, *gap);
    EACH(host, result->unpaired)
        coverage_waive(at->coverage,
                       (struct gap){*host, nullptr, *host, intern("--pairs gives it no partner")});
    g_autofree char *rows = names_join(result->rules.rows_left_out, 3);
    if (*rows)
        coverage_waive(
            at->coverage,
            (struct gap){.what = intern(rows), .reason = intern("left out by --only or --skip")});
}

bool coverage_assess(struct judge *judge)
{
    struct summary *summary = &judge->result->summary;
    const struct rules *rules = &judge->result->rules;
    struct assessment at = {judge, judge->result, &summary->coverage, judge->result->hosts.count};
    at.extent.crossings = count_crossings(&judge->groups);
    if (!rules->measure_only && !rules->limits_in_cases && at.hosts <= judge->groups.hosts.count)
        assess(&at);
    EACH(name, summary->unmatched_envelopes)
        coverage_miss(at.coverage,
                      (struct gap){.what = intern_format("--envelope %s", or_empty(*name)),
                                   .reason = intern("it matches no measured case")});
    summary->scope = scope_of(judge, &at.extent);
    return at.undone;
}
