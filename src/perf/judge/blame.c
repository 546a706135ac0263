/* An end is one host's sending or receiving side. One good case proves an end sound. A bad case
 * between a proven end and an unproven one counts against the unproven; one between two proven ends
 * is a stray, which lies with a switch, with an end that is only sometimes good, or with the pair.
 */
#include "perf/judge/blame.h"

#include "perf/base/alloc.h"

#include <string.h>

#define PARTNERS 2
#define PAIR_RETESTS_MAX 64
#define PAIRS_NAMED_MAX 256

struct end {
    uint32_t cases, good, bad, retests;
    const struct end *accuser; /* the last proven partner with which it was bad */
    bool corroborated;         /* there was more than one */
    uint32_t witnessed,
        strays; /* cases with a proven partner; those bad although it is proven too */
    int rank;
    uint32_t device;
    bool trusted, guilty;
};

struct inquiry {
    struct blame *blame;
    struct group *group;
    size_t number;
    enum trust trust;
    struct end *ends;
    size_t end_count;
    const struct ancestry *ancestries; /* by host */
    size_t switch_count;
    json_t *retested; /* whether each retested pair of ranks was bad */
    bool *open;       /* for each sample: bad, and not yet laid at any part's door */
};

#define FOR_SAMPLES(sample, inquiry)                                                               \
    for (struct sample *sample = (inquiry)->group->samples;                                        \
         sample < (inquiry)->group->samples + (inquiry)->group->count; sample++)

static struct end *end_of(const struct inquiry *inquiry, const struct sample *sample, unsigned side)
{
    return &inquiry->ends[2 * sample->hosts[side] + (inquiry->group->both_ways ? 0 : side)];
}

static bool *open_of(const struct inquiry *inquiry, const struct sample *sample)
{
    return &inquiry->open[sample - inquiry->group->samples];
}

static const json_t *retest_of(const struct inquiry *inquiry, const int ranks[2])
{
    return json_object_getn(inquiry->retested, (const char *)ranks, 2 * sizeof *ranks);
}

static void note_retest(struct inquiry *inquiry, const int ranks[2], json_t *outcome)
{
    json_object_setn_new_nocheck(inquiry->retested, (const char *)ranks, 2 * sizeof *ranks,
                                 outcome);
}

static bool has_bad_verdict(const struct sample *sample)
{
    return sample->verdict == VERDICT_FAIL || sample->verdict == VERDICT_ERROR;
}

static bool is_bad(const struct sample *sample)
{
    return sample->outlier || has_bad_verdict(sample);
}

static bool is_good(const struct sample *sample)
{
    return !sample->outlier &&
           (sample->verdict == VERDICT_PASS || sample->verdict == VERDICT_UNJUDGED);
}

static bool is_trusted(const struct inquiry *inquiry, const struct sample *sample)
{
    return sample->retest || inquiry->trust == TRUST_ALL ||
           (inquiry->trust == TRUST_VERDICTS && has_bad_verdict(sample));
}

static void add_finding(struct inquiry *inquiry, struct finding finding)
{
    finding.group = inquiry->number;
    *APPEND(inquiry->blame->findings, inquiry->blame->finding_count) = finding;
}

static bool ask_retest(struct inquiry *inquiry, int from, int to)
{
    const struct retest retest = {inquiry->number, {from, to}};
    if (retest_of(inquiry, retest.ranks))
        return false;
    note_retest(inquiry, retest.ranks, json_null());
    *APPEND(inquiry->blame->retests, inquiry->blame->retest_count) = retest;
    return true;
}

/* A bad case that was good when run alone is no evidence against anything. */
static void count_cases(struct inquiry *inquiry)
{
    FOR_SAMPLES(sample, inquiry)
        if (sample->retest)
            note_retest(inquiry, sample->ranks, json_boolean(is_bad(sample)));
    FOR_SAMPLES(sample, inquiry) {
        const bool open = *open_of(inquiry, sample) =
            is_bad(sample) && !json_is_false(retest_of(inquiry, sample->ranks));
        sample->explained = false;
        for (unsigned side = 0; side < 2; side++) {
            struct end *end = end_of(inquiry, sample, side);
            end->cases++;
            end->good += is_good(sample);
            end->bad += open;
            end->retests += sample->retest;
            end->rank = sample->ranks[side];
            end->device = side ? sample->peer_device : inquiry->group->device;
        }
    }
}

/* Closes the open cases of guilty ends. */
static void convict_ends(struct inquiry *inquiry)
{
    FOR_SAMPLES(sample, inquiry)
        for (unsigned side = 0; side < 2; side++) {
            const struct end *end = end_of(inquiry, sample, side);
            if (end->guilty && is_bad(sample)) {
                *open_of(inquiry, sample) = false;
                sample->explained |= end->trusted;
            }
        }
}

/* With one partner alone, however often, the fault may be the pair's. */
static void accuse(struct end *end, const struct end *partner)
{
    end->corroborated |= end->accuser && end->accuser != partner;
    end->accuser = partner;
}

/* Within a host there is no partner, and any bad case counts. */
static void charge_ends(struct inquiry *inquiry)
{
    const bool solo = inquiry->group->within_host;
    FOR_SAMPLES(sample, inquiry)
        for (unsigned side = 0; side < 2 && *open_of(inquiry, sample); side++) {
            struct end *end = end_of(inquiry, sample, side);
            const struct end *partner = end_of(inquiry, sample, !side);
            if (!solo && (end->good || !partner->good))
                continue;
            end->trusted |= is_trusted(inquiry, sample);
            accuse(end, partner);
            end->guilty = solo || end->corroborated;
        }
    convict_ends(inquiry);
}

/* The switches that a case passes, if it passes more than one. Returns their number. */
static unsigned transit(const struct inquiry *inquiry, const struct sample *sample,
                        size_t *switches)
{
    const struct ancestry *a = &inquiry->ancestries[sample->hosts[0]],
                          *b = &inquiry->ancestries[sample->hosts[1]];
    unsigned up = a->count, down = b->count;
    if (!up || !down || a->at[0] == b->at[0] || end_of(inquiry, sample, 0)->guilty ||
        end_of(inquiry, sample, 1)->guilty)
        return 0;
    for (; up > 0 && down > 0 && a->at[up - 1] == b->at[down - 1]; down--)
        up--;
    up += up < a->count; /* the one at which it turns */
    memcpy(switches, a->at, up * sizeof *switches);
    memcpy(switches + up, b->at, down * sizeof *switches);
    return up + down;
}

struct crossing {
    size_t cases, bad, height;
    uint32_t first_hosts[2];
    bool varied[2]; /* the bad cases have more than one sender, or receiver */
    bool trusted;
};

static void count_crossings(const struct inquiry *inquiry, struct crossing *crossings)
{
    size_t switches[2 * TOPOLOGY_DEPTH_MAX];
    FOR_SAMPLES(sample, inquiry)
        for (unsigned i = transit(inquiry, sample, switches); i-- > 0;) {
            struct crossing *crossing = &crossings[switches[i]];
            const bool open = *open_of(inquiry, sample);
            crossing->cases += open || is_good(sample);
            for (unsigned side = 0; open && side < 2; side++) {
                crossing->varied[side] |=
                    crossing->bad && crossing->first_hosts[side] != sample->hosts[side];
                crossing->first_hosts[side] = sample->hosts[side];
            }
            crossing->bad += open;
            crossing->trusted |= open && is_trusted(inquiry, sample);
        }
    for (size_t host = 0; host < inquiry->end_count / 2; host++)
        for (unsigned i = 0; i < inquiry->ancestries[host].count; i++)
            crossings[inquiry->ancestries[host].at[i]].height = i;
}

/* Names the switch that explains most, if nearly all that passes it is bad. An uplink can be slow
 * in one direction alone, so for a stream nearly half is enough. Of equals, the highest is named.
 */
static bool convict_switch(struct inquiry *inquiry)
{
    struct crossing *crossings = xcalloc(inquiry->switch_count, sizeof *crossings);
    const struct crossing *worst = NULL;
    count_crossings(inquiry, crossings);
    for (const struct crossing *at = crossings; at < crossings + inquiry->switch_count; at++) {
        const double share = (double)at->bad / (double)MAX(at->cases, 1);
        const bool one_way =
            !inquiry->group->both_ways && at->height == 0 && share >= 0.45 && at->bad >= 8;
        if (at->varied[0] && at->varied[1] && at->trusted && (share >= 0.9 || one_way) &&
            (!worst || at->bad > worst->bad ||
             (at->bad == worst->bad && at->height > worst->height)))
            worst = at;
    }
    const size_t node = worst ? (size_t)(worst - crossings) : SIZE_MAX;
    free(crossings);
    if (node == SIZE_MAX)
        return false;
    size_t switches[2 * TOPOLOGY_DEPTH_MAX];
    add_finding(inquiry, (struct finding){FOUND_SWITCH, .node = node});
    FOR_SAMPLES(sample, inquiry)
        for (unsigned i = transit(inquiry, sample, switches); i-- > 0;)
            if (switches[i] == node && *open_of(inquiry, sample)) {
                *open_of(inquiry, sample) = false;
                sample->explained = true;
            }
    return true;
}

/* An end that is bad with three quarters of its proven partners is at fault, good moments or not.
 */
static void charge_wavering_ends(struct inquiry *inquiry)
{
    FOR_SAMPLES(sample, inquiry)
        for (unsigned side = 0; side < 2; side++) {
            struct end *end = end_of(inquiry, sample, side);
            const struct end *other = end_of(inquiry, sample, !side);
            if (end->guilty || other->guilty || !other->good)
                continue;
            end->witnessed += !sample->retest;
            if (!*open_of(inquiry, sample))
                continue;
            end->strays += !sample->retest;
            end->trusted |= is_trusted(inquiry, sample);
            accuse(end, other);
        }
    for (struct end *end = inquiry->ends; end < inquiry->ends + inquiry->end_count; end++)
        end->guilty |= end->corroborated && end->strays >= (inquiry->group->both_ways ? 5 : 3) &&
                       4 * end->strays >= 3 * end->witnessed;
    convict_ends(inquiry);
}

/* Sets an end against the soundest ends of the opposite side. */
static void retest_end(struct inquiry *inquiry, size_t index, int rank)
{
    const unsigned side = index % 2;
    unsigned asked = 0;
    for (int choosy = 1; choosy >= 0; choosy--)
        for (size_t i = 1; i < inquiry->end_count / 2 && asked < PARTNERS; i++) {
            const size_t host = (index / 2 + i) % (inquiry->end_count / 2);
            const struct end *partner =
                &inquiry->ends[2 * host + (inquiry->group->both_ways ? 0 : !side)];
            if (partner->good && !partner->guilty && (!choosy || partner->good > partner->bad))
                asked +=
                    ask_retest(inquiry, side ? partner->rank : rank, side ? rank : partner->rank);
        }
}

static void report_ends(struct inquiry *inquiry)
{
    const struct group *group = inquiry->group;
    for (size_t i = 0; i < inquiry->end_count; i++) {
        const struct end *end = &inquiry->ends[i];
        if ((end->guilty && end->trusted) || (end->good && !end->guilty))
            add_finding(inquiry,
                        (struct finding){end->guilty ? FOUND_END : FOUND_SOUND_END,
                                         .hosts = {(uint32_t)(i / 2)}, .device = end->device,
                                         .receiving = (i % 2 == 1) != group->pulled});
        if (group->within_host)
            continue;
        if (!end->retests && (end->guilty || (end->bad && !end->good)))
            retest_end(inquiry, i, end->rank);
        /* Only its other direction can tell a slow node from a slow direction. */
        if (end->guilty && !group->both_ways && !inquiry->ends[i ^ 1].cases)
            retest_end(inquiry, i ^ 1, end->rank);
    }
}

static void report_strays(struct inquiry *inquiry)
{
    const bool pulled = inquiry->group->pulled;
    size_t named = 0, retested = 0;
    FOR_SAMPLES(sample, inquiry)
        retested += sample->retest && *open_of(inquiry, sample);
    FOR_SAMPLES(sample, inquiry) {
        const struct end *from = end_of(inquiry, sample, 0), *to = end_of(inquiry, sample, 1);
        const bool alone = inquiry->group->within_host && from->guilty && is_bad(sample);
        const bool open = *open_of(inquiry, sample);
        /* An end that was never good is a question for that end's own retests first. */
        const bool settled = (from->good || from->retests) && (to->good || to->retests);
        if ((alone || (open && settled)) && retested < PAIR_RETESTS_MAX)
            retested += ask_retest(inquiry, sample->ranks[0], sample->ranks[1]);
        if (!open ||
            !(is_trusted(inquiry, sample) || json_is_true(retest_of(inquiry, sample->ranks))))
            continue;
        sample->explained = true;
        if (named++ < PAIRS_NAMED_MAX)
            add_finding(inquiry, (struct finding){FOUND_PAIR, .hosts = {sample->hosts[pulled],
                                                                        sample->hosts[!pulled]}});
    }
}

static void inquire(struct inquiry *inquiry)
{
    size_t good_ends = 0, bad_ends = 0;
    count_cases(inquiry);
    for (size_t i = 0; i < inquiry->end_count; i++) {
        good_ends += inquiry->ends[i].good > 0;
        bad_ends += inquiry->ends[i].bad > 0;
    }
    /* With nothing good to set against it, a bad case says nothing about where the fault is. */
    if (good_ends == 0 || inquiry->end_count < (inquiry->group->within_host ? 4 : 6)) {
        inquiry->blame->uniform_groups += good_ends == 0 && bad_ends > 2;
        return;
    }
    charge_ends(inquiry);
    while (bad_ends > 0 && convict_switch(inquiry))
        ;
    charge_wavering_ends(inquiry);
    report_ends(inquiry);
    report_strays(inquiry);
}

struct blame blame_find(struct census *census, const struct topology *topology, enum trust trust)
{
    const size_t hosts = json_array_size(census->host_names);
    struct blame blame = {0};
    struct ancestry *ancestries = xcalloc(hosts, sizeof *ancestries);
    for (size_t i = 0; i < hosts; i++)
        ancestries[i] = topology_ancestry(topology, text_at(census->host_names, i));
    for (size_t i = 0; i < census->group_count; i++) {
        struct inquiry inquiry = {&blame,
                                  &census->groups[i],
                                  i,
                                  trust,
                                  xcalloc(2 * hosts, sizeof(struct end)),
                                  2 * hosts,
                                  ancestries,
                                  json_array_size(topology->names),
                                  json_object(),
                                  xcalloc(census->groups[i].count, sizeof(bool))};
        inquire(&inquiry);
        free(inquiry.ends);
        free(inquiry.open);
        json_decref(inquiry.retested);
    }
    free(ancestries);
    return blame;
}

void blame_free(struct blame *blame)
{
    free(blame->findings);
    free(blame->retests);
}
