/* A jam is a flow that was slow while just its two hosts loaded all their ports, and fine alone.
 * One pair whose flows are all good together proves both of its hosts. A host without that proof,
 * and with jams with two partners that have it, is at fault. */
#include "perf/judge/together.h"

#include "perf/judge/judge.h"
#include "perf/judge/stats.h"

#include <math.h>

/* A thread that the network holds back sleeps. One that runs, or waits for a CPU, this much of the
 * time is held back by that. */
#define RUNNABLE 0.8
/* So is one that runs this much on a CPU that it has to share: the kernel's own work for its
 * packets is not counted, and it sleeps while its peer waits. */
#define WORKING 0.1
#define PARTNERS 3
#define HOSTS_RETESTED_MAX 20

bool case_lacked_cpu(const struct case_result *c, size_t port)
{
    const size_t number = c->bidirectional ? 2 * port : port;
    const struct flow *flow = number < c->flows.count && c->flows.at[number].ends.count
                                  ? &c->flows.at[number]
                                  : &c->total;
    EACH(end, flow->ends) {
        const double use = end->cpu_use / (double)MAX(c->threads, 1);
        if ((end->cpu_wait > SHARED_CPU && (c->wait == WAIT_POLL || use > WORKING)) ||
            (c->wait == WAIT_SLEEP && use + end->cpu_wait > RUNNABLE))
            return true;
    }
    return false;
}

struct standing {
    bool loaded, proven, jammed;
    bool corroborated; /* it has had more than one accuser */
    size_t accuser;    /* one more than the last proven host with which it had a jam */
};

/* Of one row and size, on all rails. */
struct trial {
    const struct groups *groups;
    const struct group *first;
    struct standing *hosts;
    GHashTable *bad_pairs;
    bool any_proven;
};

#define EACH_RAIL(group, trial)                                                                    \
    EACH(group, *(trial)->groups)                                                                  \
        if (is_of_trial(group, (trial)->first))

static bool is_of_trial(const struct group *group, const struct group *first)
{
    return is_same_test(group, first) && !group->like.same_host;
}

static bool is_slow(const struct sample *sample)
{
    return !sample->known && (sample->outlier || sample->verdict == VERDICT_FAIL ||
                              (sample->fine_alone && sample->verdict == VERDICT_INCONCLUSIVE));
}

/* A retest of all ports is made only of a host whose ports are known to be fine alone. */
static bool is_jam(const struct sample *sample)
{
    return is_slow(sample) &&
           (sample->fine_alone || (sample->together && sample->number == RETEST));
}

static void find_proven(struct trial *trial)
{
    EACH_RAIL(group, trial)
        EACH(sample, group->samples)
            if (sample->together && (sample->outlier || is_trouble(sample->verdict)))
                g_hash_table_add(trial->bad_pairs,
                                 host_pair_key(sample->hosts[0], sample->hosts[1]));
    EACH_RAIL(group, trial)
        EACH(sample, group->samples)
            for (unsigned side = 0; sample->together && side < 2; side++) {
                struct standing *host = &trial->hosts[sample->hosts[side]];
                host->loaded = true;
                host->jammed |= sample->fine_alone && is_slow(sample);
                host->proven =
                    host->proven ||
                    !g_hash_table_contains(trial->bad_pairs,
                                           host_pair_key(sample->hosts[0], sample->hosts[1]));
                trial->any_proven |= host->proven;
            }
}

static void find_accusers(struct trial *trial)
{
    EACH_RAIL(group, trial)
        EACH(sample, group->samples)
            for (unsigned side = 0; is_jam(sample) && side < 2; side++) {
                struct standing *host = &trial->hosts[sample->hosts[side]];
                const size_t partner = sample->hosts[!side];
                if (!trial->hosts[partner].proven)
                    continue;
                host->corroborated |= host->accuser && host->accuser != partner + 1;
                host->accuser = partner + 1;
            }
}

/* Starts the trial of a test at its first group that has a jam. Returns false at any other. */
static bool trial_start(struct trial *trial, const struct groups *groups, const struct group *group)
{
    for (const struct group *other = groups->at; other < group; other++)
        if (group->alone.count > 0 && other->alone.count > 0 && is_of_trial(other, group))
            return false;
    if (group->alone.count == 0)
        return false;
    *trial = (struct trial){groups, group, xcalloc(groups->hosts.count, sizeof *trial->hosts),
                            g_hash_table_new(nullptr, nullptr)};
    find_proven(trial);
    find_accusers(trial);
    return true;
}

static void trial_free(struct trial *trial)
{
    free(trial->hosts);
    g_hash_table_unref(trial->bad_pairs);
}

static bool is_guilty(const struct standing *host)
{
    return host->jammed && host->corroborated && !host->proven;
}

/* It meets proven hosts, and also others that are in doubt: if a slow way between switches is what
 * they have in common, they clear each other. */
static void retest_host(struct trial *trial, size_t host, struct retests *retests)
{
    const struct names hosts = trial->groups->hosts;
    unsigned met[2] = {};
    for (size_t i = 1; i < hosts.count; i++) {
        const size_t other = nth_neighbour(host, i, hosts.count);
        const struct standing *partner = &trial->hosts[other];
        if (partner->loaded && met[partner->proven]++ < PARTNERS &&
            g_hash_table_add(trial->bad_pairs, host_pair_key(host, other)))
            *PUSH(*retests) = (struct retest){
                &trial->first->like, {hosts.at[host], hosts.at[other]}, .manner = RUN_ON_ALL_PORTS};
    }
}

/* Where no host is proven, a few retests are enough to look for one. */
static void ask_retests(struct trial *trial, struct retests *retests)
{
    size_t doubted = 0, retested = 0;
    for (size_t host = 0; host < trial->groups->hosts.count; host++) {
        const size_t before = retests->count;
        if (trial->hosts[host].jammed && !trial->hosts[host].proven &&
            (trial->any_proven ? retested < HOSTS_RETESTED_MAX : doubted++ < 2))
            retest_host(trial, host, retests);
        retested += retests->count > before;
    }
}

struct retests together_mark(struct groups *groups)
{
    struct retests retests = {};
    struct trial trial;
    EACH(first, *groups) {
        if (!trial_start(&trial, groups, first))
            continue;
        EACH_RAIL(group, &trial)
            EACH(sample, group->samples) {
                const bool explained = is_guilty(&trial.hosts[sample->hosts[0]]) ||
                                       is_guilty(&trial.hosts[sample->hosts[1]]) ||
                                       (!trial.any_proven && sample->fine_alone);
                sample->jammed =
                    sample->together && is_slow(sample) && (explained || sample->number == RETEST);
                sample->explained |= sample->jammed;
            }
        ask_retests(&trial, &retests);
        trial_free(&trial);
    }
    return retests;
}

/* One host's jams, or all. */
struct jams {
    struct names devices, partners;
    struct reals together[2], alone[2]; /* by way: the data leaves the host, or reaches it */
};

static void add_jam(struct jams *jams, const struct trial *trial, const struct group *group,
                    const struct alone *alone, unsigned side)
{
    const struct sample *sample = &group->samples.at[alone->sample];
    *PUSH(jams->together[side ^ group->pulled]) = sample->value;
    *PUSH(jams->alone[side ^ group->pulled]) = alone->value;
    if (sample->hosts[side] < group->devices.count)
        names_add(&jams->devices, group->devices.at[sample->hosts[side]]);
    if (trial->hosts[sample->hosts[!side]].proven)
        names_add(&jams->partners, trial->groups->hosts.at[sample->hosts[!side]]);
}

/* With `host` SIZE_MAX, of all hosts as senders. */
static struct jams jams_of(const struct trial *trial, size_t host)
{
    struct jams jams = {};
    EACH_RAIL(group, trial)
        EACH(alone, group->alone)
            for (unsigned side = 0; side < 2; side++) {
                const struct sample *sample = &group->samples.at[alone->sample];
                if (is_slow(sample) &&
                    (host == SIZE_MAX ? side == group->pulled : sample->hosts[side] == host))
                    add_jam(&jams, trial, group, alone, side);
            }
    return jams;
}

static void jams_free(struct jams *jams)
{
    free(jams->devices.at);
    free(jams->partners.at);
    for (int way = 0; way < 2; way++) {
        free(jams->together[way].at);
        free(jams->alone[way].at);
    }
}

static double median_of(struct reals values)
{
    return values.count ? nth_smallest(values.at, values.count, values.count / 2) : NAN;
}

static const char *figures_of(const struct trial *trial, const struct jams *jams, unsigned way)
{
    const struct case_result *like = &trial->first->like;
    const double together = median_of(jams->together[way]), alone = median_of(jams->alone[way]);
    return intern_format("%s beside the rest, and %s alone",
                         format_apart(case_quantity(like, together), alone).text,
                         format_apart(case_quantity(like, alone), together).text);
}

/* The way that is not the cause may suffer too, since its acknowledgements wait. */
static void name_host(struct result *result, const struct trial *trial, size_t host)
{
    const char *name = trial->groups->hosts.at[host];
    struct jams jams = jams_of(trial, host);
    const unsigned way =
        !(median_of(jams.together[0]) <= median_of(jams.together[1])) && jams.together[1].count > 0;
    g_autofree char *devices = names_join(jams.devices, SIZE_MAX),
                    *partners = names_join(jams.partners, 4);
    struct suspect suspect = {
        name,
        .kind = SUSPECT_DEVICE,
        .device = intern(devices),
        .direction = jams.together[!way].count ? nullptr : intern(way ? "receive" : "send"),
        .ratio = median_of(jams.alone[way]) / median_of(jams.together[way]),
        .reason = intern_format("its ports are fine alone, slow together: each %s at %s",
                                way ? "receives" : "sends", figures_of(trial, &jams, way)),
        .action =
            intern("Check what these ports share: the width and speed of the adapter's PCIe "
                   "slot (LnkSta in lspci -vv), its riser or PCIe switch, and the host's memory.")};
    *PUSH(suspect.hosts) = name;
    *PUSH(suspect.tests) = trial->first->like.name;
    *PUSH(suspect.evidence) = intern("Each port was fine when it ran alone, one way at a time.");
    *PUSH(suspect.evidence) = intern("They were slow when all ran both ways at once, with nothing "
                                     "else in the fabric and with CPU time to spare.");
    if (*partners)
        *PUSH(suspect.evidence) = intern_format(
            "Its partners (%s) did well on all ports at once with other hosts.", partners);
    *PUSH(result->summary.suspects) = suspect;
    jams_free(&jams);
}

static void name_all(struct result *result, const struct trial *trial)
{
    struct jams jams = jams_of(trial, SIZE_MAX);
    if (jams.together[0].count > 0)
        names_add(&result->summary.findings,
                  intern_format(
                      "in \"%s\", ports are fine alone, slow together, between all hosts "
                      "that were tried: each carries %s. So no host is taken out of service: check "
                      "the PCIe slots and what else the ports share, or if the hosts are "
                      "built so, add --set rails=each",
                      trial->first->like.name, figures_of(trial, &jams, 0)));
    jams_free(&jams);
}

void together_name(struct result *result, const struct groups *groups)
{
    struct trial trial;
    EACH(first, *groups) {
        if (!trial_start(&trial, groups, first))
            continue;
        for (size_t host = 0; host < groups->hosts.count; host++)
            if (is_guilty(&trial.hosts[host]))
                name_host(result, &trial, host);
        if (!trial.any_proven)
            name_all(result, &trial);
        trial_free(&trial);
    }
}
