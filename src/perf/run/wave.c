#include "perf/run/wave.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"
#include "perf/run/world.h"

#include <string.h>
#include <sys/random.h>

#define STOP_NS (2 * SECOND)

#define FOR_ENTRANTS(it, wave)                                                                     \
    for (struct entrant *it = (wave)->entrants; it < (wave)->entrants + (wave)->entrant_count; it++)
#define FOR_PARTIES(it, wave, of)                                                                  \
    for (struct party *it = (wave)->parties + (of)->first_party;                                   \
         it < (wave)->parties + (of)->party_end; it++)
/* Every link of one side of an entrant, flow by flow and thread by thread. */
#define FOR_LINKS(link, entrant)                                                                   \
    for (size_t link = 0; link < (size_t)case_flows((entrant)->trial->planned) *                   \
                                     (entrant)->trial->planned->threads;                           \
         link++)

static unsigned ends_of(const struct entrant *entrant)
{
    return case_ends(entrant->trial->planned);
}

bool wave_has_hosts(const struct wave *wave, const struct trial *trial)
{
    const struct cluster *cluster = trial->plan->cluster;
    for (size_t i = 0; i < wave->party_count; i++)
        for (unsigned side = 0; side < 2; side++)
            if (trial->planned->members || host_of(cluster, wave->parties[i].rank) ==
                                               host_of(cluster, trial->planned->ranks[side]))
                return true;
    return false;
}

static struct party *find_party(const struct wave *wave, size_t first, int rank)
{
    for (size_t i = first; i < wave->party_count; i++)
        if (wave->parties[i].rank == rank)
            return &wave->parties[i];
    return NULL;
}

/* Appends one end of a flow to what its rank is to open. */
static bool add_end(struct wave *wave, struct entrant *entrant, unsigned index, unsigned side)
{
    const struct trial *trial = entrant->trial;
    const struct planned *flow = case_flow(trial->planned, index);
    const unsigned threads = trial->planned->threads;
    struct party *party = find_party(wave, entrant->first_party, flow->ranks[side]);
    if (!party) {
        party = APPEND(wave->parties, wave->party_count);
        *party =
            (struct party){flow->ranks[side], wave->entrant_count, json_pack("{s[]}", "links")};
    }
    json_t *links = json_object_get(party->request, "links");
    entrant->flows[index].parties[side] = (size_t)(party - wave->parties);
    entrant->flows[index].first_links[side] = json_array_size(links);
    for (unsigned thread = 0; thread < threads; thread++) {
        const int cpu = place_end(&wave->placement, trial->plan->cluster, party->rank,
                                  flow->path.devices[side], &trial->row->test);
        if (cpu < 0)
            return false;
        json_t *end = path_end(&flow->path, (int)side);
        json_object_update_new(end, json_pack("{sb si si si}", "initiator", side == 0, "cpu", cpu,
                                              "index", index * threads + thread, "width",
                                              case_flows(trial->planned) * threads));
        json_array_append_new(links, end);
    }
    return true;
}

static size_t cpu_count(const struct trial *trial, const struct planned *flow, unsigned side)
{
    return place_cpu_count(trial->plan->cluster, flow->ranks[side], NULL, &trial->row->test);
}

bool wave_add(struct wave *wave, struct trial *trial)
{
    const size_t seats = wave->placement.count;
    struct entrant entrant = {trial, xcalloc(case_flows(trial->planned), sizeof(struct flow)),
                              wave->party_count};
    bool placed = true;
    for (unsigned i = 0; placed && i < case_flows(trial->planned); i++) {
        /* The end with fewer CPUs to choose from goes first. */
        const struct planned *flow = case_flow(trial->planned, i);
        const unsigned first = cpu_count(trial, flow, 1) < cpu_count(trial, flow, 0);
        for (unsigned side = 0; placed && side < ends_of(&entrant); side++)
            placed = add_end(wave, &entrant, i, side ^ first);
    }
    entrant.party_end = wave->party_count;
    if (placed) {
        *APPEND(wave->entrants, wave->entrant_count) = entrant;
        return true;
    }
    FOR_PARTIES(party, wave, &entrant)
        json_decref(party->request);
    free(entrant.flows);
    wave->party_count = entrant.first_party;
    wave->placement.count = seats;
    return false;
}

static struct party *party_of(const struct wave *wave, const struct entrant *entrant, unsigned side,
                              size_t link)
{
    return &wave->parties[entrant->flows[link / entrant->trial->planned->threads].parties[side]];
}

/* What its party last said about a link. */
static json_t *link_reply(const struct wave *wave, const struct entrant *entrant, unsigned side,
                          size_t link)
{
    const unsigned threads = entrant->trial->planned->threads;
    return json_array_get(json_object_get(party_of(wave, entrant, side, link)->reply, "links"),
                          entrant->flows[link / threads].first_links[side] + link % threads);
}

/* Takes over `value`. Links must be told in their order. */
static void tell_link(struct wave *wave, const struct entrant *entrant, unsigned side, size_t link,
                      json_t *value)
{
    struct party *party = party_of(wave, entrant, side, link);
    if (!party->request)
        party->request = json_object();
    json_array_append_new(get_or_make(party->request, "links", json_array), value);
}

/* An error outweighs being unable. */
static int64_t weight_of(const struct party *party)
{
    if (!json_object_get(party->reply, "error"))
        return -2;
    return get_flag(party->reply, "unable") ? -1 : get_int(party->reply, "weight");
}

static void stop_entrant(struct wave *wave, const struct entrant *entrant)
{
    struct trial *trial = entrant->trial;
    const struct party *cause = &wave->parties[entrant->first_party];
    size_t late = 0;
    FOR_PARTIES(party, wave, entrant) {
        late += weight_of(party) == WEIGHT_TIMEOUT;
        cause = weight_of(party) > weight_of(cause) ? party : cause;
    }
    const char *error = get_text(cause->reply, "error");
    if (get_flag(cause->reply, "unable")) {
        trial_stop(trial, path_is_named(&trial->row->test) ? VERDICT_ERROR : VERDICT_SKIP, error);
    } else if (late > 1 && weight_of(cause) == WEIGHT_TIMEOUT) {
        trial_stop(trial, VERDICT_ERROR, error);
    } else {
        char *reason = xformat("rank %d on %s: %s", cause->rank,
                               host_of(trial->plan->cluster, cause->rank)->name, error);
        trial_stop(trial, VERDICT_ERROR, reason);
        free(reason);
    }
}

/* Sends the party's request, if it has one, with the phase and worker filled in. */
static void ask(struct wave *wave, struct party *party, const char *phase, int64_t timeout_ns)
{
    json_t *request = party->request ? party->request : json_object();
    party->request = NULL;
    json_object_set_new(request, "phase", json_string(phase));
    json_object_set_new(request, "worker", json_copy(wave->entrants[party->entrant].trial->worker));
    fleet_ask(wave->fleet, party->rank, request, timeout_ns);
}

static bool is_live(const struct entrant *entrant)
{
    return !entrant->failed && !world_interrupted();
}

/* A failed party takes down the others of its case, which would wait for it in vain. */
static void collect_replies(struct wave *wave, bool opening, int64_t start_ns)
{
    int rank;
    for (json_t *reply; (reply = fleet_next(wave->fleet, &rank));) {
        struct party *party = find_party(wave, 0, rank);
        struct entrant *entrant = &wave->entrants[party->entrant];
        json_decref(party->reply);
        party->reply = reply;
        party->took_ns = now_ns() - start_ns;
        party->sound = opening && weight_of(party) < 0;
        if (!json_object_get(reply, "error"))
            continue;
        if (!entrant->failed && !party->sound)
            FOR_PARTIES(other, wave, entrant)
                fleet_cancel(wave->fleet, other->rank);
        entrant->failed = true;
    }
}

/* Takes every case that is still in the round through one phase. */
static void run_phase(struct wave *wave, const char *phase)
{
    const int64_t start_ns = now_ns();
    /* Rank 0 comes last, because starting its own worker holds up the rest. */
    for (int own = 0; own < 2; own++)
        FOR_ENTRANTS(entrant, wave)
            FOR_PARTIES(party, wave, entrant)
                if (is_live(entrant) && own == (party->rank == 0))
                    ask(wave, party, phase, trial_remaining_ns(entrant->trial));
    collect_replies(wave, strcmp(phase, "open") == 0, start_ns);
    FOR_ENTRANTS(entrant, wave) {
        int64_t took_ns = 0;
        FOR_PARTIES(party, wave, entrant) {
            took_ns = MAX(took_ns, party->took_ns);
            party->took_ns = 0;
        }
        entrant->trial->spent_ns += took_ns;
        if (entrant->failed && !entrant->trial->stopped)
            stop_entrant(wave, entrant);
    }
}

static void open_links(struct wave *wave, uint64_t generation)
{
    FOR_ENTRANTS(entrant, wave) {
        const struct planned *planned = entrant->trial->planned;
        uint32_t random[4] = {(uint32_t)now_ns()};
        (void)!getrandom(random, sizeof random, 0);
        json_auto_t *common =
            json_pack("{sO sI si sI so}", "settings", planned->row->settings, "size",
                      (json_int_t)planned->size, "threads", planned->threads, "seed",
                      (json_int_t)random[0], "token", new_bytes(random, sizeof random));
        json_object_set_new(entrant->trial->worker, "generation",
                            json_integer((json_int_t)generation));
        FOR_PARTIES(party, wave, entrant)
            json_object_update(party->request, common);
    }
    run_phase(wave, "open");
}

static void connect_links(struct wave *wave)
{
    FOR_ENTRANTS(entrant, wave) {
        if (!is_live(entrant))
            continue;
        entrant->trial->granule =
            (uint64_t)MAX(get_int(link_reply(wave, entrant, 0, 0), "granule"), 1);
        for (unsigned side = 0; side < ends_of(entrant); side++)
            FOR_LINKS(link, entrant) {
                const json_t *peer = link_reply(wave, entrant, ends_of(entrant) - 1 - side, link);
                tell_link(wave, entrant, side, link, json_incref(json_object_get(peer, "address")));
            }
    }
    run_phase(wave, "connect");
}

static void order_run(struct wave *wave, const char *phase)
{
    FOR_ENTRANTS(entrant, wave)
        for (unsigned side = 0; is_live(entrant) && side < ends_of(entrant); side++)
            FOR_LINKS(link, entrant)
                tell_link(wave, entrant, side, link, trial_order(entrant->trial, side));
    run_phase(wave, phase);
}

/* Returns whether every case has had its round. Until then all run on, so that each round is
 * measured under the same load. */
static bool run_links(struct wave *wave)
{
    /* Flows that compete all get ready before any of them starts. */
    if (wave->entrant_count > 0 && wave->entrants->trial->planned->members)
        order_run(wave, "prime");
    order_run(wave, "run");
    bool all = true;
    FOR_ENTRANTS(entrant, wave) {
        if (!is_live(entrant) || entrant->recorded)
            continue;
        json_t *const timings[] = {json_array(), json_array()};
        for (unsigned side = 0; side < ends_of(entrant); side++)
            FOR_LINKS(link, entrant)
                json_array_append(timings[side], link_reply(wave, entrant, side, link));
        all &= entrant->recorded = trial_accepts(entrant->trial, timings);
        trial_take_run(entrant->trial, timings, entrant->recorded);
        json_decref(timings[0]);
        json_decref(timings[1]);
    }
    return all;
}

static void close_links(struct wave *wave)
{
    run_phase(wave, "rest");
    run_phase(wave, "close");
    FOR_ENTRANTS(entrant, wave)
        for (unsigned side = 0; is_live(entrant) && side < ends_of(entrant); side++)
            FOR_LINKS(link, entrant)
                trial_take_details(entrant->trial, side, link_reply(wave, entrant, side, link));
}

/* A worker that merely could not open its links is sound. Any other that failed is replaced. */
static void clean_up(struct wave *wave)
{
    int rank;
    FOR_ENTRANTS(entrant, wave)
        FOR_PARTIES(party, wave, entrant)
            if (entrant->failed && !world_interrupted())
                ask(wave, party, party->sound ? "close" : "stop", STOP_NS);
    for (json_t *reply; (reply = fleet_next(wave->fleet, &rank));)
        json_decref(reply);
}

void wave_run(struct wave *wave, uint64_t generation)
{
    open_links(wave, generation);
    connect_links(wave);
    while (!run_links(wave))
        ;
    close_links(wave);
    clean_up(wave);

    FOR_ENTRANTS(entrant, wave) {
        FOR_PARTIES(party, wave, entrant) {
            json_decref(party->request);
            json_decref(party->reply);
        }
        free(entrant->flows);
    }
    free(wave->parties);
    free(wave->entrants);
    free(wave->placement.seats);
    *wave = (struct wave){.fleet = wave->fleet};
}
