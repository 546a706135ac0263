/* Faults that came in a soak, and may have gone. Each part has the flows that passed it, in the
 * order of time. An episode is a row of them that were all bad, with pairs that were good at
 * another time. */
#include "perf/judge/evidence.h"
#include "perf/judge/inquiry.h"

/* A part that is good between two bad flows so close together is not why they were bad. */
#define MOMENT_S 3
/* More hosts than this do not fail at one time for reasons of their own. */
#define HOSTS_AT_ONCE_MAX 2
#define RETESTS_MAX 32
#define PARTNERS_ENOUGH 3

enum part_kind { PART_LINK, PART_LEAF, PART_END };

struct part {
    enum part_kind kind;
    uintptr_t number; /* of the link or the end, or the leaf's name */
    LIST_OF(struct sample *) flows;
};

struct episode {
    const struct part *part;
    struct sample **first, **end;
    size_t pairs; /* that speak against the part */
};

struct history {
    struct inquiry *inquiry;
    GHashTable *numbers; /* of the parts that a bad flow passed */
    LIST_OF(struct part) parts;
    LIST_OF(struct episode) episodes;
    LIST_OF(const struct sample *) bad; /* that nothing explained before */
    GHashTable *last_good;              /* by pair */
    size_t retests;
};

static int by_time(const void *one, const void *other)
{
    const struct sample *a = *(struct sample *const *)one, *b = *(struct sample *const *)other;
    return a->time != b->time   ? (a->time > b->time) - (a->time < b->time)
           : a->step != b->step ? (a->step > b->step) - (a->step < b->step)
                                : (a > b) - (a < b);
}

static bool is_unexplained(const struct inquiry *inquiry, const struct sample *sample)
{
    return (is_bad(inquiry, sample) || sample->verdict == VERDICT_INCONCLUSIVE) &&
           !sample->explained && !sample->planned;
}

static void file_flow(struct history *history, struct sample *sample, enum part_kind kind,
                      uintptr_t number, unsigned side, bool opens)
{
    const void *key = AS_KEY(hash_mix(hash_mix(kind + 1, number), side));
    const size_t place = (opens ? number_of : known_number)(history->numbers, key);
    if (place == history->parts.count)
        *PUSH(history->parts) = (struct part){kind, number};
    if (!opens && place < history->parts.count)
        *PUSH(history->parts.at[place].flows) = sample;
}

/* With `opens`, makes the flow's parts known. Otherwise adds it to those that are. */
static void file_by_parts(struct history *history, struct sample *sample, bool opens)
{
    const struct inquiry *inquiry = history->inquiry;
    const struct route route = route_of(inquiry, sample);
    const char *leaves[] = {leaf_name(inquiry, sample->hosts[0]),
                            leaf_name(inquiry, sample->hosts[1])};
    for (unsigned side = 0; side < (sample->hosts[0] == sample->hosts[1] ? 1U : 2U); side++) {
        file_flow(history, sample, PART_END,
                  (uintptr_t)(end_of(inquiry, sample, side) - inquiry->ends), 0, opens);
        if (leaves[0] && leaves[1] && leaves[0] != leaves[1])
            file_flow(history, sample, PART_LEAF, (uintptr_t)leaves[side],
                      side && !inquiry->group->both_ways, opens);
    }
    for (unsigned i = 0; i < route.count; i++)
        file_flow(history, sample, PART_LINK, route.links[i], 0, opens);
}

static void file_flows(struct history *history)
{
    struct inquiry *inquiry = history->inquiry;
    EACH_SAMPLE(sample, inquiry)
        if (is_unexplained(inquiry, sample)) {
            file_by_parts(history, sample, true);
            *PUSH(history->bad) = sample;
            g_hash_table_insert(history->last_good, pair_key(sample), nullptr);
        }
    EACH_SAMPLE(sample, inquiry) {
        struct sample *last;
        if (is_good(sample) || is_unexplained(inquiry, sample))
            file_by_parts(history, sample, false);
        if (is_good(sample) &&
            g_hash_table_lookup_extended(history->last_good, pair_key(sample), nullptr,
                                         (void **)&last) &&
            (!last || by_time(&last, &sample) < 0))
            g_hash_table_insert(history->last_good, pair_key(sample), sample);
        history->retests += sample->number == RETEST && !sample->follow_up;
    }
}

static bool has_recovered(const struct history *history, struct sample *sample)
{
    struct sample *good = g_hash_table_lookup(history->last_good, pair_key(sample));
    return good && by_time(&sample, &good) < 0;
}

static bool has_gone(const struct episode *episode)
{
    return episode->end < episode->part->flows.at + episode->part->flows.count;
}

/* Whether good flows, from `good` on in one direction, soon give way to bad ones again. An
 * inconclusive one does not count: it may have turned in its last rounds, after the good ones had
 * run. */
static bool is_interrupted(const struct part *part, struct sample *const *edge, ptrdiff_t way)
{
    for (ptrdiff_t i = edge - part->flows.at + way; i >= 0 && (size_t)i < part->flows.count;
         i += way) {
        if (labs((long)part->flows.at[i]->time - (long)(*edge)->time) > MOMENT_S)
            return false;
        if (!is_good(part->flows.at[i]) && part->flows.at[i]->verdict != VERDICT_INCONCLUSIVE)
            return true;
    }
    return false;
}

/* An episode that has gone counts its follow-ups, and the pairs that came back. One that has not
 * must have begun: some pair of it was good before. A host has no partners in a test of its own,
 * and goes by its cases.
 */
static size_t count_pairs(struct history *history, const struct episode *episode)
{
    const struct inquiry *inquiry = history->inquiry;
    const bool solo = inquiry->group->like.same_host, gone = has_gone(episode);
    g_autoptr(GHashTable) pairs = g_hash_table_new(nullptr, nullptr);
    size_t flows = 0;
    bool began = false, failed = false, alone = solo || episode->part->kind != PART_END;
    for (struct sample **flow = episode->first; flow < episode->end; flow++) {
        if ((*flow)->explained || (gone && !(*flow)->follow_up && !has_recovered(history, *flow)))
            continue;
        g_hash_table_add(pairs, solo ? (void *)*flow : hosts_key(*flow));
        failed |= (*flow)->verdict == VERDICT_FAIL || (*flow)->verdict == VERDICT_ERROR;
        flows += is_bad(inquiry, *flow);
        alone |= is_alone(inquiry, *flow);
        began |= !(*flow)->follow_up && g_hash_table_lookup(history->last_good, pair_key(*flow));
    }
    const size_t count = g_hash_table_size(pairs);
    return began && alone && count >= (gone ? 2U : 3U) && (failed || flows >= 3) ? count : 0;
}

static void ask_about(struct history *history, const struct episode *episode)
{
    struct inquiry *inquiry = history->inquiry;
    const struct part *part = episode->part;
    for (struct sample **flow = episode->first; flow < episode->end; flow++)
        if (history->retests < RETESTS_MAX && !(*flow)->follow_up && !has_recovered(history, *flow))
            history->retests += ask_again_alone(inquiry, *flow);
    if (part->kind == PART_END && !has_gone(episode) && !inquiry->group->like.same_host &&
        episode->end - episode->first > 1 && history->retests < RETESTS_MAX)
        retest_end(inquiry, part->number / 2, part->number % 2);
}

/* A part that stayed bad had no good flow after the first that never came back. */
static bool was_good_since(const struct history *history, const struct episode *episode)
{
    for (struct sample **flow = episode->part->flows.at; flow < episode->first; flow++)
        if (is_bad(history->inquiry, *flow) && !(*flow)->follow_up &&
            !has_recovered(history, *flow))
            return true;
    return false;
}

static void find_episodes(struct history *history, struct part *part)
{
    struct sample **const last = part->flows.at + part->flows.count;
    qsort(part->flows.at, part->flows.count, sizeof(struct sample *), by_time);
    for (struct episode episode = {part, part->flows.at}; episode.first < last;
         episode.first = episode.end + (episode.end < last)) {
        for (episode.end = episode.first; episode.end < last && !is_good(*episode.end);)
            episode.end++;
        if (episode.end - episode.first < 2 || is_interrupted(part, episode.first, -1) ||
            is_interrupted(part, episode.end - 1, 1) ||
            (!has_gone(&episode) && was_good_since(history, &episode)))
            continue;
        ask_about(history, &episode);
        if ((episode.pairs = count_pairs(history, &episode)))
            *PUSH(history->episodes) = episode;
    }
}

/* Of equals, the part that drains no host comes first. */
static int by_weight(const void *one, const void *other)
{
    const struct episode *a = one, *b = other;
    return a->pairs != b->pairs             ? (a->pairs < b->pairs) - (a->pairs > b->pairs)
           : a->part->kind != b->part->kind ? (int)a->part->kind - (int)b->part->kind
                                            : by_time(a->first, b->first);
}

static bool overlap(const struct episode *a, const struct episode *b)
{
    return (*a->first)->time <= b->end[-1]->time && (*b->first)->time <= a->end[-1]->time;
}

static bool is_among_many(const struct history *history, const struct episode *episode)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(nullptr, nullptr);
    EACH(other, history->episodes)
        if (other->part->kind == PART_END && overlap(episode, other))
            g_hash_table_add(hosts, GSIZE_TO_POINTER(other->part->number / 2));
    return g_hash_table_size(hosts) > MIN(HOSTS_AT_ONCE_MAX, history->inquiry->group->hosts / 2);
}

/* Other links with the very same flows are as likely. */
static void list_cables(const struct history *history, const struct episode *episode,
                        struct suspect *suspect)
{
    EACH(other, history->episodes)
        if (other->part->kind == PART_LINK && other->pairs == episode->pairs &&
            other->end - other->first == episode->end - episode->first &&
            memcmp(other->first, episode->first,
                   (size_t)(episode->end - episode->first) * sizeof(struct sample *)) == 0)
            suspect_add_cable(suspect, &history->inquiry->judge->routes,
                              (uint32_t)other->part->number);
}

/* Whether a host was bad with a partner on its own switch, or with likely ones while all else was
 * well. Otherwise the way out of that switch may have been. */
static bool is_surely_its_own(const struct history *history, const struct episode *episode)
{
    const struct inquiry *inquiry = history->inquiry;
    const size_t host = episode->part->number / 2, hosts = inquiry->hosts.count;
    bool before = false, after = false;
    for (struct sample **flow = episode->first; flow < episode->end; flow++) {
        const size_t partner = (*flow)->hosts[(*flow)->hosts[0] == host];
        if (!is_bad(inquiry, *flow))
            continue;
        if (partner == host ||
            (leaf_name(inquiry, host) && leaf_name(inquiry, host) == leaf_name(inquiry, partner)))
            return true;
        before |= (partner + 1) % hosts == host;
        after |= (host + 1) % hosts == partner;
    }
    EACH(other, history->bad)
        if ((*other)->hosts[0] != host && (*other)->hosts[1] != host &&
            (*other)->time >= (*episode->first)->time && (*other)->time <= episode->end[-1]->time)
            return false;
    return (before && after) || episode->pairs >= PARTNERS_ENOUGH;
}

static void name_end(struct history *history, const struct episode *episode,
                     const struct sample *typical, struct span span)
{
    struct inquiry *inquiry = history->inquiry;
    const uint32_t host = (uint32_t)(episode->part->number / 2);
    const bool receiving = (episode->part->number % 2 == 1) != inquiry->group->pulled;
    if (is_surely_its_own(history, episode)) {
        add_finding(inquiry, (struct finding){FOUND_END, .hosts = {host}, .receiving = receiving,
                                              .sample = typical, .span = span});
        return;
    }
    struct suspect suspect = {
        .kind = inquiry->group->both_ways ? SUSPECT_NODE : SUSPECT_DIRECTION,
        .direction = inquiry->group->both_ways ? nullptr : intern(receiving ? "receive" : "send"),
        .reason = intern_format("it failed with %zu hosts in a row, but too briefly to tell it "
                                "from its switch's uplink",
                                episode->pairs),
        .action = intern(SOAK_AGAIN)};
    *PUSH(suspect.hosts) = inquiry->hosts.at[host];
    add_part(inquiry, suspect, typical)->span = span;
}

static void name_episode(struct history *history, const struct episode *episode)
{
    struct inquiry *inquiry = history->inquiry;
    const struct part *part = episode->part;
    const struct sample *typical = episode->first[(episode->end - episode->first) / 2];
    const struct span span = {(*episode->first)->time,
                              has_gone(episode) ? (*episode->end)->time : 0};
    struct suspect suspect = {.kind = part->kind == PART_LINK ? SUSPECT_CABLE : SUSPECT_SWITCH};
    if (part->kind == PART_END) {
        name_end(history, episode, typical, span);
        return;
    }
    if (part->kind == PART_LINK)
        list_cables(history, episode, &suspect);
    else
        suspect.switch_name = (const char *)AS_KEY(part->number);
    *PUSH(suspect.evidence) = intern_format(
        "In that time it failed for all %zu pairs of hosts that passed it.", episode->pairs);
    add_part(inquiry, suspect, typical)->span = span;
}

static void convict_episode(struct history *history, const struct episode *episode)
{
    if (!count_pairs(history, episode) ||
        (episode->part->kind == PART_END && is_among_many(history, episode)))
        return;
    name_episode(history, episode);
    for (struct sample **flow = episode->first; flow < episode->end; flow++) {
        (*flow)->explained = true;
        *open_of(history->inquiry, *flow) = false;
    }
}

/* What failed and came back, with no one part to explain it, still has its hosts and its time. */
static void name_the_rest(struct history *history)
{
    struct inquiry *inquiry = history->inquiry;
    EACH(part, history->parts) {
        const bool first_end = part->kind == PART_END;
        for (size_t i = 0; first_end && i < part->flows.count; i++) {
            struct sample *flow = part->flows.at[i];
            if (flow->explained || flow->number >= STANDING || !is_trouble(flow->verdict) ||
                !is_bad(inquiry, flow) || !has_recovered(history, flow) ||
                end_of(inquiry, flow, 0) != &inquiry->ends[part->number])
                continue;
            size_t next = i;
            while (next + 1 < part->flows.count && !is_good(part->flows.at[next]))
                next++;
            add_finding(inquiry,
                        (struct finding){FOUND_LAPSE, .hosts = {flow->hosts[0], flow->hosts[1]},
                                         .sample = flow,
                                         .span = {flow->time, part->flows.at[next]->time}});
            flow->explained = true;
            *open_of(inquiry, flow) = false;
        }
    }
}

void convict_episodes(struct inquiry *inquiry)
{
    if (!inquiry->judge->result->rules.soak)
        return;
    g_autoptr(GHashTable) numbers = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GHashTable) last_good = g_hash_table_new(nullptr, nullptr);
    struct history history = {inquiry, numbers, .last_good = last_good};
    file_flows(&history);
    EACH(part, history.parts)
        find_episodes(&history, part);
    if (history.episodes.count > 1)
        qsort(history.episodes.at, history.episodes.count, sizeof *history.episodes.at, by_weight);
    EACH(episode, history.episodes)
        convict_episode(&history, episode);
    name_the_rest(&history);
    EACH(part, history.parts)
        free(part->flows.at);
    free(history.parts.at);
    free(history.bad.at);
    free(history.episodes.at);
}
