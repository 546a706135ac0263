/* Fine alone, slow together: flows that are slow beside each other share something between their
 * hosts. A few are run alone, and then the worst step is run again as one case, which measures by
 * how much. */
#include "perf/judge/inquiry.h"
#include "perf/model/rails.h"
#include "perf/rules/site.h"

#include <math.h>

/* As under a contract, flows get 90% of their planned share. */
#define PLANNED_SHARE 0.9
/* Flows do not share evenly, so one of them may be this much slower than its share. */
#define UNEVENNESS 1.75
/* The ratio is that of the slowest flows, so that one bad switch among many shows. */
#define SLOWEST_MIN 8
#define SLOWEST_PART 16
/* Of the slowest flows, so many in a row must be good alone. */
#define CLEARED_IN_A_ROW 4
#define ALONE_MAX 64
#define NAMED_MAX 8
/* The worst step may have met a passing fault. */
#define REPLAYS_MAX 3
/* A follow-up comes no later than this after the flow that called for it. */
#define FOLLOW_UP_S 15

struct flows {
    struct sample **at;
    size_t count;
};

static int by_value(const void *one, const void *other)
{
    const struct sample *a = *(struct sample *const *)one, *b = *(struct sample *const *)other;
    return a->value != b->value ? (a->value > b->value) - (a->value < b->value) : (a > b) - (a < b);
}

static struct flows sorted(struct flows flows)
{
    if (flows.count > 1)
        qsort(flows.at, flows.count, sizeof(struct sample *), by_value);
    return flows;
}

static bool is_slow(const struct sample *sample)
{
    return sample->value > 0 && !sample->hashed && sample->verdict != VERDICT_ERROR &&
           (sample->outlier || is_trouble(sample->verdict));
}

/* Those that were slow beside another pair that was, or that are good alone; the slowest first. The
 * caller frees them. Between subnets, a close call is a flow that met another on a hashed link in
 * some of its rounds. */
static struct flows slow_together(const struct inquiry *inquiry)
{
    const bool routed =
        rail_is_routed(inquiry->judge->result, flow_rail(&inquiry->group->like.total));
    struct flows flows = {};
    EACH_SAMPLE(sample, inquiry)
        if (is_slow(sample) && sample->step && !sample->follow_up &&
            !(routed && sample->verdict == VERDICT_INCONCLUSIVE) &&
            (!is_alone(inquiry, sample) ||
             (sample->number != RETEST && retest_of(inquiry, sample) == RETEST_GOOD)))
            *PUSH(flows) = sample;
    return sorted(flows);
}

static bool may_be_crowded(const struct inquiry *inquiry, const struct sample *sample)
{
    return sample->number < STANDING && retest_of(inquiry, sample) != RETEST_BAD;
}

/* The step whose flows lost most, other than those of a replay. How they shared what was left does
 * not change that. */
static uint32_t worst_step(const struct inquiry *inquiry, struct flows flows, double alone)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(nullptr, nullptr);
    g_autofree double *losses = xcalloc(flows.count, sizeof *losses);
    g_autoptr(GHashTable) replayed = g_hash_table_new(nullptr, nullptr);
    uint32_t worst = 0;
    double most = 0;
    EACH(sample, inquiry->group->samples)
        if (sample->replayed)
            g_hash_table_add(replayed, pair_key(sample));
    EACH(flow, flows) {
        double *loss = &losses[number_of(numbers, GUINT_TO_POINTER((*flow)->step))];
        if (may_be_crowded(inquiry, *flow) && !g_hash_table_contains(replayed, pair_key(*flow)))
            *loss += alone - (*flow)->value;
        worst = *loss > most ? (*flow)->step : worst;
        most = fmax(most, *loss);
    }
    return worst;
}

/* What flows of that list carry in a retest that they pass; NaN if none has. */
static double figure_alone(const struct inquiry *inquiry, struct flows flows)
{
    g_autoptr(GHashTable) cleared = g_hash_table_new(nullptr, nullptr);
    double sum = 0, count = 0;
    EACH(flow, flows)
        if (retest_of(inquiry, *flow) == RETEST_GOOD)
            g_hash_table_add(cleared, pair_key(*flow));
    EACH_SAMPLE(sample, inquiry)
        if (sample->number == RETEST && is_good(sample) &&
            g_hash_table_contains(cleared, pair_key(sample))) {
            sum += sample->value;
            count++;
        }
    return count > 0 ? sum / count : NAN;
}

/* The slowest may have a fault of its own, so one from the middle goes too. */
static bool ask_for_a_sample(struct inquiry *inquiry, struct flows flows)
{
    const struct flows planned = {xcalloc(flows.count, sizeof(struct sample *))};
    size_t count = 0;
    bool asked = false;
    EACH(flow, flows)
        if ((*flow)->number != RETEST)
            planned.at[count++] = *flow;
    for (size_t i = 0; count > 0 && i < 2; i++)
        asked |= ask_again_alone(inquiry, planned.at[i * count / 2]);
    free(planned.at);
    return asked;
}

/* A fault could hide among the slowest flows, and at an end that never had a good one. Neighbours
 * are likely to share a switch, so they can prove each other all at once. */
static bool ask_for_proof(struct inquiry *inquiry, struct flows flows)
{
    size_t in_a_row = 0, tried = 0, asked = 0;
    bool any = false;
    for (size_t i = 0; i < flows.count && in_a_row < CLEARED_IN_A_ROW && tried++ < ALONE_MAX; i++) {
        any |= ask_again_alone(inquiry, flows.at[i]);
        in_a_row = retest_of(inquiry, flows.at[i]) == RETEST_BAD ? 0 : in_a_row + 1;
    }
    EACH(flow, flows)
        for (unsigned side = 0; side < 2; side++) {
            const struct end_record *end = end_of(inquiry, *flow, side);
            const size_t host = (*flow)->hosts[side],
                         other = (host ^ 1) < inquiry->hosts.count ? host ^ 1 : host - 1;
            if (!end->good && !end->retests && end_at(inquiry, other, !side)->cases)
                any |= ask_between(inquiry, side ? other : host, side ? host : other);
            else if (!end->good && (*flow)->number == RETEST && asked < ALONE_MAX)
                asked += ask_again_alone(inquiry, *flow);
        }
    return any || asked > 0;
}

/* The flows that were slow when a whole step was last run again. Counts those replays. */
static struct flows replayed(const struct inquiry *inquiry, double alone, unsigned *replays)
{
    struct flows flows = {};
    uint32_t step = 0;
    EACH(sample, inquiry->group->samples) {
        if (sample->replayed && sample->step != step) {
            step = sample->step;
            flows.count = 0;
            ++*replays;
        }
        if (sample->replayed && retest_of(inquiry, sample) != RETEST_BAD &&
            (sample->value < PLANNED_SHARE * alone ||
             (sample->value < alone && sample->verdict == VERDICT_FAIL)))
            *PUSH(flows) = sample;
    }
    return sorted(flows);
}

static bool has_two_pairs(struct flows flows)
{
    EACH(flow, flows)
        if (hosts_key(*flow) != hosts_key(flows.at[0]))
            return true;
    return false;
}

/* Flows that did well in that step go too: they may have done so at the others' cost. */
static bool ask_for_replay(struct inquiry *inquiry, uint32_t step)
{
    struct flows flows = {};
    EACH_SAMPLE(sample, inquiry)
        if (step && sample->step == step && sample->value > 0 && may_be_crowded(inquiry, sample))
            *PUSH(flows) = sample;
    const bool several = has_two_pairs(flows);
    for (size_t i = 0; several && i < flows.count; i++)
        *PUSH(inquiry->blame->retests) =
            retest_like(inquiry->group, inquiry->hosts, flows.at[i], RUN_AS_ONE);
    free(flows.at);
    return several;
}

static double mean_of_slowest(struct flows flows)
{
    const size_t count = MIN(flows.count, MAX(SLOWEST_MIN, flows.count / SLOWEST_PART));
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += flows.at[i]->value;
    return sum / (double)count;
}

/* Hosts that crowded flows join, each on the other side from its partners. */
struct side {
    uint32_t joined_to;
    bool opposite; /* to that host */
    bool taken;
};

static struct side side_of(const struct side *sides, uint32_t host)
{
    bool opposite = false;
    for (; sides[host].joined_to != host; host = sides[host].joined_to)
        opposite ^= sides[host].opposite;
    return (struct side){host, opposite, true};
}

/* Returns whether the flows all pass between two sets of hosts. */
static bool split_in_two(const struct inquiry *inquiry, struct flows flows, struct side *sides)
{
    bool two = true;
    for (uint32_t host = 0; host < inquiry->hosts.count; host++)
        sides[host].joined_to = host;
    EACH(flow, flows) {
        if (!(*flow)->replayed && (!(*flow)->crowded || is_alone(inquiry, *flow)))
            continue;
        const uint32_t *hosts = (*flow)->hosts;
        const struct side a = sides[hosts[0]] = side_of(sides, hosts[0]),
                          b = sides[hosts[1]] = side_of(sides, hosts[1]);
        if (a.joined_to == b.joined_to)
            two &= a.opposite != b.opposite;
        else
            sides[MAX(a.joined_to, b.joined_to)] =
                (struct side){MIN(a.joined_to, b.joined_to), a.opposite == b.opposite, true};
    }
    return two;
}

/* The hosts on one side, or on both, and their switch if they have just one. */
struct crowd {
    struct names hosts;
    const char *leaf;
};

static void join_crowd(struct crowd *crowd, const struct inquiry *inquiry, size_t host)
{
    const char *leaf = leaf_name(inquiry, host);
    crowd->leaf = crowd->hosts.count == 0 || crowd->leaf == leaf ? leaf : nullptr;
    *PUSH(crowd->hosts) = inquiry->hosts.at[host];
}

/* Of two sets, that which is on one switch, or else the smaller. If both are on one, the fault may
 * be either's. */
static void list_hosts(const struct inquiry *inquiry, struct flows flows, struct suspect *suspect)
{
    g_autofree struct side *sides = xcalloc(inquiry->hosts.count, sizeof *sides);
    const bool two = split_in_two(inquiry, flows, sides);
    struct crowd crowds[2] = {};
    for (uint32_t host = 0; host < inquiry->hosts.count; host++)
        if (sides[host].taken)
            join_crowd(&crowds[two && side_of(sides, host).opposite], inquiry, host);
    const bool one_leaf = !crowds[0].leaf != !crowds[1].leaf;
    const bool own = two && (one_leaf ? crowds[1].leaf != nullptr
                                      : crowds[1].hosts.count <= crowds[0].hosts.count);
    g_autofree char *others = names_join(crowds[!own].hosts, NAMED_MAX);
    suspect->hosts = crowds[own].hosts;
    suspect->switch_name = one_leaf ? crowds[own].leaf : nullptr;
    *PUSH(suspect->evidence) =
        two ? intern_format("Each slow flow ran between one of these hosts and one of %s.", others)
            : intern("The slow flows do not all pass between two sets of hosts, so several "
                     "switches have a part in it.");
    free(crowds[!own].hosts.at);
}

static double planned_ratio(const struct inquiry *inquiry)
{
    const struct result *result = inquiry->judge->result;
    const struct rail *rail = rail_named(result, flow_rail(&inquiry->group->like.total));
    const struct fabric *fabric = rail ? site_rail_fabric(&result->rules.site, rail) : nullptr;
    return fabric ? fabric->oversubscription : 0;
}

static void name_uplink(struct inquiry *inquiry, struct flows flows, struct flows replay,
                        double alone)
{
    const struct case_result *like = &inquiry->group->like;
    const double together = mean_of_slowest(replay), planned = planned_ratio(inquiry);
    const char *rail = flow_rail(&like->total);
    struct suspect suspect = {
        .kind = SUSPECT_UPLINK,
        .ratio = round(10 * alone / together) / 10,
        .action = intern(
            "Return no host. Count the working cables between the switches, and check their rates. "
            "The supplier owes the missing bandwidth, unless the order allows this "
            "oversubscription; if it does, state that in the site file.")};
    suspect.reason = intern_format(
        "fine alone, slow together: flows between switches%s%s carry %s alone, and %s each when "
        "%zu run at once, a ratio of %.3g:1%s",
        rail ? " on " : "", or_empty(rail), format_noted(case_quantity(like, alone)).text,
        format_noted(case_quantity(like, together)).text, replay.count, suspect.ratio,
        planned > 0 ? intern_format(", where %.3g:1 was planned", planned) : "");
    struct flows all = {};
    for (size_t i = 0; i < flows.count + replay.count; i++)
        *PUSH(all) = i < flows.count ? flows.at[i] : replay.at[i - flows.count];
    list_hosts(inquiry, all, &suspect);
    free(all.at);
    *PUSH(suspect.evidence) = intern("They were slow again when they were repeated together.");
    add_part(inquiry, suspect, replay.at[replay.count / 2]);
}

/* What was planned covers a flow between ends that are shown to be good, if it got about its share.
 * TCP can starve one, which must then be good alone. */
static bool allow_planned(struct inquiry *inquiry, struct flows flows, double alone)
{
    const double least = alone / planned_ratio(inquiry) / UNEVENNESS;
    size_t asked = 0;
    EACH(flow, flows) {
        struct sample *sample = *flow;
        const bool starved = retest_of(inquiry, sample) == RETEST_GOOD;
        sample->planned = sample->crowded && end_of(inquiry, sample, 0)->good &&
                          end_of(inquiry, sample, 1)->good && (sample->value >= least || starved);
        sample->explained &= !sample->planned;
        if (sample->crowded && sample->value < least && asked < ALONE_MAX)
            asked += ask_again_alone(inquiry, sample);
    }
    return asked > 0;
}

/* When an end was slow alone too, and so had a fault of its own, or lay behind one. */
struct fault {
    struct span span;
    const struct end_record *partner;
    bool shown; /* with more than that partner */
};

static struct fault *find_faults(const struct inquiry *inquiry)
{
    struct fault *faults = xcalloc(2 * inquiry->hosts.count, sizeof *faults);
    EACH_SAMPLE(sample, inquiry)
        for (unsigned side = 0; side < 2; side++) {
            const struct end_record *end = end_of(inquiry, sample, side),
                                    *partner = end_of(inquiry, sample, !side);
            struct fault *own = &faults[end - inquiry->ends];
            if (!end->good && retest_of(inquiry, sample) == RETEST_BAD)
                *own = (struct fault){{1, UINT32_MAX}, partner, true};
            else if (sample->follow_up && is_bad(inquiry, sample) && is_alone(inquiry, sample))
                *own = (struct fault){{own->partner ? own->span.since : sample->time - FOLLOW_UP_S,
                                       MAX(own->span.until, sample->time + FOLLOW_UP_S)},
                                      partner,
                                      own->shown || (own->partner && own->partner != partner)};
        }
    return faults;
}

static void mark_crowded(struct inquiry *inquiry, struct flows flows)
{
    g_autofree struct fault *faults = find_faults(inquiry);
    EACH(flow, flows) {
        struct sample *sample = *flow;
        sample->crowded = retest_of(inquiry, sample) != RETEST_BAD;
        for (unsigned side = 0; side < 2; side++) {
            const struct fault *fault = &faults[end_of(inquiry, sample, side) - inquiry->ends];
            if (fault->shown || fault->partner == end_of(inquiry, sample, !side))
                sample->crowded &=
                    sample->time < fault->span.since || sample->time > fault->span.until;
        }
        sample->explained |= sample->crowded;
        *open_of(inquiry, sample) &= !sample->crowded;
    }
}

static bool weigh_replay(struct inquiry *inquiry, struct flows flows, struct flows replay,
                         double alone)
{
    const double ratio = alone / mean_of_slowest(replay);
    bool asked = false;
    mark_crowded(inquiry, flows);
    if (ratio * PLANNED_SHARE <= planned_ratio(inquiry)) {
        inquiry->group->crowding = ratio;
        asked = allow_planned(inquiry, flows, alone);
    } else {
        name_uplink(inquiry, flows, replay, alone);
    }
    return ask_for_proof(inquiry, flows) || asked;
}

static bool inquire_into(struct inquiry *inquiry, struct flows flows)
{
    const double alone = figure_alone(inquiry, flows);
    unsigned replays = 0;
    if (isnan(alone))
        return ask_for_a_sample(inquiry, flows);
    const struct flows replay = replayed(inquiry, alone, &replays);
    const bool asked =
        has_two_pairs(replay)
            ? weigh_replay(inquiry, flows, replay, alone)
            : replays < REPLAYS_MAX && ask_for_replay(inquiry, worst_step(inquiry, flows, alone));
    free(replay.at);
    return asked;
}

bool convict_crowding(struct inquiry *inquiry)
{
    if (inquiry->group->like.same_host || case_dimension(&inquiry->group->like) == DIM_TIME)
        return false;
    const struct flows flows = slow_together(inquiry);
    const bool asked = flows.count > 0 && inquire_into(inquiry, flows);
    free(flows.at);
    return asked;
}
