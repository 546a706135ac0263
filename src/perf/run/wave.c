#include "perf/run/wave.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"
#include "perf/run/world.h"

#include <string.h>

#define STOP_NS (2 * SECOND)

static size_t threads_of(const struct flow *flow)
{
    return flow->trial->row->test.threads;
}

static unsigned ends_of(const struct flow *flow)
{
    return case_ends(flow->trial->planned);
}

#define FOR_FLOWS(flow, wave)                                                                      \
    for (struct flow *flow = (wave)->flows; flow < (wave)->flows + (wave)->flow_count; flow++)
#define FOR_PARTIES(party, wave)                                                                   \
    for (struct party *party = (wave)->parties; party < (wave)->parties + (wave)->party_count;     \
         party++)

bool wave_has_hosts(const struct wave *wave, const struct trial *trial)
{
    const struct cluster *cluster = trial->plan->cluster;
    FOR_PARTIES(party, wave)
        for (unsigned side = 0; side < 2; side++)
            if (host_of(cluster, party->rank) == host_of(cluster, trial->planned->ranks[side]))
                return true;
    return false;
}

static struct party *find_party(const struct wave *wave, int rank)
{
    FOR_PARTIES(party, wave)
        if (party->rank == rank)
            return party;
    return NULL;
}

static size_t cpu_count(const struct cluster *cluster, int rank)
{
    return json_array_size(json_object_get(cluster->ranks[rank].description, "cpus"));
}

/* The end with fewer CPUs to choose from goes first. */
static bool place_trial(struct wave *wave, const struct trial *trial, int cpus[2][THREADS_MAX])
{
    const struct planned *planned = trial->planned;
    const struct cluster *cluster = trial->plan->cluster;
    const struct test *test = &trial->row->test;
    const unsigned first =
        cpu_count(cluster, planned->ranks[1]) < cpu_count(cluster, planned->ranks[0]);
    const size_t before = wave->placement.count;
    for (unsigned i = 0; i < case_ends(planned); i++) {
        const unsigned side = i ^ first;
        for (size_t thread = 0; thread < test->threads; thread++) {
            cpus[side][thread] = place_end(&wave->placement, cluster, planned->ranks[side],
                                           planned->path.devices[side], test);
            if (cpus[side][thread] < 0) {
                wave->placement.count = before;
                return false;
            }
        }
    }
    return true;
}

bool wave_add(struct wave *wave, struct trial *trial)
{
    int cpus[2][THREADS_MAX] = {{0}};
    if (!place_trial(wave, trial, cpus))
        return false;
    struct flow flow = {.trial = trial};
    for (unsigned side = 0; side < ends_of(&flow); side++) {
        const int rank = trial->planned->ranks[side];
        struct party *party = find_party(wave, rank);
        if (!party) {
            party = APPEND(wave->parties, wave->party_count);
            *party = (struct party){rank, .links = json_array(), .trial = trial};
        }
        flow.parties[side] = (size_t)(party - wave->parties);
        flow.first_links[side] = json_array_size(party->links);
        for (size_t thread = 0; thread < threads_of(&flow); thread++) {
            json_t *end = path_end(&trial->planned->path, (int)side);
            json_object_set_new(end, "initiator", json_boolean(side == 0));
            json_object_set_new(end, "cpu", json_integer(cpus[side][thread]));
            json_array_append_new(party->links, end);
        }
    }
    *APPEND(wave->flows, wave->flow_count) = flow;
    return true;
}

/* What the party of `side` last said about one of the flow's links. */
static json_t *link_reply(const struct wave *wave, const struct flow *flow, unsigned side,
                          size_t thread)
{
    return json_array_get(json_object_get(wave->parties[flow->parties[side]].reply, "links"),
                          flow->first_links[side] + thread);
}

/* A failed party takes down those that it is connected to, which would wait for it in vain. */
static void spread_failure(struct wave *wave, struct party *party, bool cancel)
{
    party->failed = true;
    FOR_FLOWS(flow, wave)
        for (unsigned side = 0; side < ends_of(flow); side++) {
            struct party *other = &wave->parties[flow->parties[ends_of(flow) - 1 - side]];
            if (&wave->parties[flow->parties[side]] != party || other->failed)
                continue;
            if (cancel)
                fleet_cancel(wave->fleet, other->rank);
            spread_failure(wave, other, cancel);
        }
}

/* An error outweighs being unable. */
static int64_t weight_of(const struct party *party)
{
    if (!json_object_get(party->reply, "error"))
        return -2;
    return get_flag(party->reply, "unable") ? -1 : get_int(party->reply, "weight");
}

static void stop_flow(struct wave *wave, const struct flow *flow)
{
    const struct party *cause = &wave->parties[flow->parties[0]];
    const struct party *other = &wave->parties[flow->parties[ends_of(flow) - 1]];
    const bool both_late = weight_of(cause) == WEIGHT_TIMEOUT && weight_of(other) == WEIGHT_TIMEOUT;
    if (weight_of(other) > weight_of(cause))
        cause = other;
    const char *error = get_text(cause->reply, "error");
    if (get_flag(cause->reply, "unable")) {
        trial_stop(flow->trial,
                   path_is_named(&flow->trial->row->test) ? VERDICT_ERROR : VERDICT_SKIP, error);
    } else if (!*error || weight_of(cause) == WEIGHT_CANCELLED) {
        trial_stop(flow->trial, VERDICT_ERROR, "another flow to the same rank failed");
    } else if (both_late) {
        trial_stop(flow->trial, VERDICT_ERROR, error);
    } else {
        char *reason = xformat("rank %d on %s: %s", cause->rank,
                               host_of(flow->trial->plan->cluster, cause->rank)->name, error);
        trial_stop(flow->trial, VERDICT_ERROR, reason);
        free(reason);
    }
}

/* Takes over `request`. */
static void ask(struct wave *wave, struct party *party, const char *phase, json_t *request,
                int64_t timeout_ns)
{
    json_object_set_new(request, "phase", json_string(phase));
    json_object_set_new(request, "worker", json_copy(party->trial->worker));
    fleet_ask(wave->fleet, party->rank, request, timeout_ns);
}

/* Sends each party that is still in the round its request from `requests`, an array, and waits. */
static void run_phase(struct wave *wave, const char *phase, const json_t *requests)
{
    const int64_t start = now_ns();
    if (world_interrupted())
        return;
    /* Rank 0 comes last, because starting its own worker holds up the rest. */
    for (int own = 0; own < 2; own++)
        FOR_PARTIES(party, wave) {
            json_t *request = json_array_get(requests, (size_t)(party - wave->parties));
            if (!party->failed && own == (party->rank == 0))
                ask(wave, party, phase, request ? json_incref(request) : json_object(),
                    trial_remaining_ns(party->trial));
        }
    int rank;
    for (json_t *reply; (reply = fleet_next(wave->fleet, &rank));) {
        struct party *party = find_party(wave, rank);
        json_decref(party->reply);
        party->reply = reply;
        party->took_ns = now_ns() - start;
        if (json_object_get(reply, "error"))
            spread_failure(wave, party, !get_flag(reply, "unable") || strcmp(phase, "open") != 0);
    }
    FOR_FLOWS(flow, wave) {
        const struct party *first = &wave->parties[flow->parties[0]];
        flow->trial->spent_ns +=
            MAX(first->took_ns, wave->parties[flow->parties[ends_of(flow) - 1]].took_ns);
        if (first->failed)
            stop_flow(wave, flow);
    }
}

static bool is_live(const struct wave *wave, const struct flow *flow)
{
    return !wave->parties[flow->parties[0]].failed && !world_interrupted();
}

/* One request for each party, with an empty list of links. */
static json_t *blank_requests(const struct wave *wave)
{
    json_t *requests = json_array();
    for (size_t i = 0; i < wave->party_count; i++)
        json_array_append_new(requests, json_pack("{s[]}", "links"));
    return requests;
}

/* Flows append in the order in which they were added, which is the order of the links. */
static void append_link(json_t *requests, const struct flow *flow, unsigned side, json_t *link)
{
    json_array_append_new(json_object_get(json_array_get(requests, flow->parties[side]), "links"),
                          link);
}

static void open_links(struct wave *wave, uint64_t generation)
{
    uint32_t seed = (uint32_t)now_ns();
    json_auto_t *requests = json_array();
    FOR_PARTIES(party, wave) {
        json_object_set_new(party->trial->worker, "generation",
                            json_integer((json_int_t)generation));
        json_array_append_new(requests,
                              json_pack("{sO sI sI sO}", "settings", party->trial->row->settings,
                                        "size", (json_int_t)party->trial->planned->size, "seed",
                                        (json_int_t)seed, "links", party->links));
    }
    run_phase(wave, "open", requests);
}

static void connect_links(struct wave *wave)
{
    json_auto_t *requests = blank_requests(wave);
    FOR_FLOWS(flow, wave) {
        if (!is_live(wave, flow))
            continue;
        flow->trial->granule = (uint64_t)MAX(get_int(link_reply(wave, flow, 0, 0), "granule"), 1);
        for (unsigned side = 0; side < ends_of(flow); side++)
            for (size_t thread = 0; thread < threads_of(flow); thread++) {
                const json_t *peer = link_reply(wave, flow, ends_of(flow) - 1 - side, thread);
                append_link(requests, flow, side, json_incref(json_object_get(peer, "address")));
            }
    }
    run_phase(wave, "connect", requests);
}

/* Returns whether the run counted as a round, which it does for all flows or for none. */
static bool run_links(struct wave *wave)
{
    json_auto_t *requests = blank_requests(wave);
    FOR_FLOWS(flow, wave)
        for (unsigned side = 0; is_live(wave, flow) && side < ends_of(flow); side++)
            for (size_t thread = 0; thread < threads_of(flow); thread++)
                append_link(requests, flow, side, trial_order(flow->trial, side));
    run_phase(wave, "run", requests);

    bool recorded = true;
    FOR_FLOWS(flow, wave) {
        for (unsigned side = 0; side < 2; side++) {
            flow->timings[side] = json_array();
            for (size_t thread = 0; side < ends_of(flow) && thread < threads_of(flow); thread++)
                json_array_append(flow->timings[side], link_reply(wave, flow, side, thread));
        }
        recorded &= !is_live(wave, flow) || trial_accepts(flow->trial, flow->timings);
    }
    FOR_FLOWS(flow, wave) {
        if (is_live(wave, flow))
            trial_take_run(flow->trial, flow->timings, recorded);
        json_decref(flow->timings[0]);
        json_decref(flow->timings[1]);
    }
    return recorded;
}

static void close_links(struct wave *wave)
{
    run_phase(wave, "rest", NULL);
    run_phase(wave, "close", NULL);
    FOR_FLOWS(flow, wave)
        for (unsigned side = 0; is_live(wave, flow) && side < ends_of(flow); side++)
            for (size_t thread = 0; thread < threads_of(flow); thread++)
                trial_take_details(flow->trial, side, link_reply(wave, flow, side, thread));
}

/* A worker that merely could not open its links is sound. Any other that failed is replaced. */
static void clean_up(struct wave *wave, const bool *sound)
{
    int rank;
    FOR_PARTIES(party, wave)
        if (party->failed && !world_interrupted())
            ask(wave, party, sound[party - wave->parties] ? "close" : "stop", json_object(),
                STOP_NS);
    for (json_t *reply; (reply = fleet_next(wave->fleet, &rank));)
        json_decref(reply);
}

void wave_run(struct wave *wave, uint64_t generation)
{
    bool *sound = xcalloc(wave->party_count, sizeof *sound);
    open_links(wave, generation);
    for (size_t i = 0; i < wave->party_count; i++)
        sound[i] = wave->parties[i].failed && weight_of(&wave->parties[i]) < 0;
    connect_links(wave);
    while (!run_links(wave))
        ;
    close_links(wave);
    clean_up(wave, sound);

    FOR_PARTIES(party, wave) {
        json_decref(party->links);
        json_decref(party->reply);
    }
    free(sound);
    free(wave->parties);
    free(wave->flows);
    free(wave->placement.seats);
    *wave = (struct wave){.fleet = wave->fleet};
}
