/* Bursts as fluids. Flows share each port and uplink fairly, and speed up as others end. */
#include "fat_tree.h"
#include "perf/run/measurement.h"
#include "state.h"

#include <math.h>

#define RETRANSMIT_S 0.2
#define PIPES_MAX (10 + HASHED_PIPES_MAX)
#define NEVER_S 1e6

struct pipe {
    double capacity, left;
    size_t users;
};

struct stream {
    int ranks[2]; /* the one that posts, and the one that serves */
    size_t ends[2];
    double messages, bytes;
    double limit; /* in bytes per second, if it were alone */
    size_t pipes[PIPES_MAX], pipe_count;
    double start, end, sent, rate; /* times are in seconds from now */
    bool done;
    struct reals curve; /* a time and the bytes sent by then, again and again */
};

struct burst {
    struct sim *sim;
    LIST_OF(struct stream) streams;
    LIST_OF(struct pipe) pipes;
    GHashTable *numbers; /* of pipes */
    bool contended;
};

static struct sim_end *end_of(const struct sim *sim, const struct stream *stream, int side)
{
    return &sim->state->ranks[stream->ranks[side]].ends.at[stream->ends[side]];
}

static double luck(struct sim *sim)
{
    const double normal =
        sqrt(-2 * log(sim_uniform(&sim->random))) * cos(2 * M_PI * sim_uniform(&sim->random));
    const double spike =
        sim_uniform(&sim->random) < sim->spikes ? sim_uniform(&sim->random) / 3 : 0;
    return exp(sim->noise * normal) * (1 - spike);
}

static void add_pipe(struct burst *burst, struct stream *stream, uintptr_t key, double capacity)
{
    const size_t number = number_of(burst->numbers, (void *)key);
    if (number >= burst->pipes.count)
        *PUSH(burst->pipes) = (struct pipe){capacity};
    burst->contended |= ++burst->pipes.at[number].users > 1;
    stream->pipes[stream->pipe_count++] = number;
    stream->limit = fmin(stream->limit, capacity);
}

static bool is_now(const struct sim *sim, const int64_t times_ns[2])
{
    return sim->now_ns >= times_ns[0] && sim->now_ns < times_ns[1];
}

static double share_now(const struct sim *sim, const struct sim_port *port)
{
    return is_now(sim, port->slow_ns) ? 0.25 : 1;
}

static void cross_tree(struct burst *burst, struct stream *stream, size_t rail,
                       const size_t hosts[2])
{
    size_t links[4];
    for (size_t i = sim_tree_route(burst->sim->tree, rail, hosts, links); i-- > 0;) {
        const struct sim_cable *cable = &burst->sim->tree->cables.at[links[i] / 2];
        const double *rate = &cable->rates[links[i] % 2];
        add_pipe(burst, stream, (uintptr_t)rate,
                 *rate * (is_now(burst->sim, cable->slow_ns) ? 0.25 : 1));
    }
}

static void route(struct burst *burst, struct stream *stream, bool pulled)
{
    const struct sim *sim = burst->sim;
    const size_t hosts[] = {(size_t)stream->ranks[pulled], (size_t)stream->ranks[!pulled]};
    const struct sim_port *from = end_of(sim, stream, pulled)->port,
                          *to = end_of(sim, stream, !pulled)->port;
    add_pipe(burst, stream, (uintptr_t)&from->send, from->send * share_now(sim, from));
    add_pipe(burst, stream, (uintptr_t)&to->receive,
             to->receive * share_now(sim, to) / (double)(1 + to->crowd));
    struct sim_pipe hashed[HASHED_PIPES_MAX];
    for (size_t i = sim_hashed_pipes(sim, end_of(sim, stream, 0), hosts,
                                     (const struct sim_port *[]){from, to}, hashed);
         i-- > 0;)
        add_pipe(burst, stream, hashed[i].key, hashed[i].capacity);
    if (sim->tree)
        cross_tree(burst, stream, from->rail, hosts);
    for (size_t side = 0; side < 2; side++) {
        const size_t leaf = sim->hosts.at[hosts[side]].leaf;
        if (sim->uplinks[leaf] > 0 && leaf != sim->hosts.at[hosts[!side]].leaf &&
            (!sim->slow_uplinks_ns[1] || is_now(sim, sim->slow_uplinks_ns)))
            add_pipe(burst, stream, (from->rail * LEAVES_MAX + leaf) * 2 + side,
                     sim->uplinks[leaf]);
        if (sim->slow_pair.rate > 0 && sim->slow_pair.hosts[side] == hosts[0] &&
            sim->slow_pair.hosts[!side] == hosts[1])
            stream->limit = fmin(stream->limit, sim->slow_pair.rate);
    }
}

static void cross_network(struct burst *burst, struct stream *stream, const struct sim_rank *own)
{
    struct sim_end *end = end_of(burst->sim, stream, 0);
    struct sim_port *a = end->port, *b = end_of(burst->sim, stream, 1)->port;
    const double loss = a->loss + b->loss;
    a->bursts++;
    b->bursts++;
    if (a->rail != b->rail || a->obstacle || b->obstacle || a->send * b->receive == 0) {
        stream->limit = 0;
    } else if (own->test->pattern == PATTERN_PINGPONG || own->test->metric == METRIC_LATENCY) {
        const double lost = floor(2 * stream->messages * loss + sim_uniform(&burst->sim->random));
        const double trip = a->latency + b->latency +
                            ((a->crowd ? a->queue : 0) + (b->crowd ? b->queue : 0)) / 2 +
                            own->size / fmin(a->send, b->receive);
        end->lost += (int64_t)lost;
        stream->limit = stream->bytes / (2 * trip * stream->messages / (double)end->cpus.count +
                                         lost * RETRANSMIT_S);
    } else {
        const struct sim_host *sender =
            &burst->sim->hosts.at[stream->ranks[own->test->op == OP_GET]];
        route(burst, stream, own->test->op == OP_GET);
        if (sender->thread_rate > 0)
            stream->limit = fmin(stream->limit, sender->thread_rate * (double)end->cpus.count);
        if (sender->slot > 0)
            add_pipe(burst, stream, (uintptr_t)&sender->slot, sender->slot);
        if (sender->cpu_rate > 0)
            add_pipe(burst, stream, (uintptr_t)&sender->cpu_rate, sender->cpu_rate);
    }
}

static void add_stream(struct burst *burst, int rank, size_t index)
{
    const struct sim *sim = burst->sim;
    const struct sim_rank *own = &sim->state->ranks[rank];
    const struct sim_end *end = &own->ends.at[index];
    const double count = (double)own->orders.at[index].count,
                 messages = count * (double)end->cpus.count;
    struct stream stream = {
        {rank, end->peer_rank},
        {index, end->peer_end},
        messages,
        own->size * (transport_is(own->test->transport, SLICES_ARRAY) ? count : messages),
        INFINITY,
        .start = to_seconds(MAX(own->start_ns - sim->now_ns, 0))};
    if (own->test->ends == 1)
        stream.limit = own->test->transport == TRANSPORT_file ? sim->hosts.at[rank].storage
                                                              : sim->hosts.at[rank].memory;
    else if (sim->state->ranks[end->peer_rank].orders.count == 0)
        stream.limit = 0; /* its peer is silent */
    else
        cross_network(burst, &stream, own);
    if (own->test->ends == 2)
        stream.limit /= 1 + fmax(sim->hosts.at[rank].drag[own->test->transport],
                                 sim->hosts.at[end->peer_rank].drag[own->test->transport]);
    *PUSH(burst->streams) = stream;
}

/* Raises all rates together, and stops each when it meets its limit or fills a pipe. */
static void share_pipes(struct burst *burst)
{
    EACH(pipe, burst->pipes)
        *pipe = (struct pipe){pipe->capacity, pipe->capacity};
    EACH(stream, burst->streams) {
        stream->rate = stream->done ? 0 : NAN;
        for (size_t i = 0; !stream->done && i < stream->pipe_count; i++)
            burst->pipes.at[stream->pipes[i]].users++;
    }
    for (;;) {
        struct stream *slowest = nullptr;
        double least = INFINITY;
        EACH(stream, burst->streams) {
            double fair = stream->limit;
            for (size_t i = 0; isnan(stream->rate) && i < stream->pipe_count; i++)
                fair = fmin(fair, burst->pipes.at[stream->pipes[i]].left /
                                      (double)burst->pipes.at[stream->pipes[i]].users);
            if (isnan(stream->rate) && fair < least) {
                least = fair;
                slowest = stream;
            }
        }
        if (!slowest)
            return;
        slowest->rate = least;
        for (size_t i = 0; i < slowest->pipe_count; i++) {
            burst->pipes.at[slowest->pipes[i]].left -= least;
            burst->pipes.at[slowest->pipes[i]].users--;
        }
    }
}

static void mark(struct stream *stream)
{
    *PUSH(stream->curve) = stream->end;
    *PUSH(stream->curve) = stream->sent;
}

/* Until the next stream ends. Returns false when all have. */
static bool flow_on(struct burst *burst)
{
    double step = INFINITY;
    share_pipes(burst);
    EACH(stream, burst->streams)
        if (!stream->done)
            step = fmin(step, (stream->bytes - stream->sent) / stream->rate);
    EACH(stream, burst->streams)
        if (!stream->done) {
            stream->end += step;
            stream->sent += step * stream->rate;
            stream->done = stream->sent >= stream->bytes * (1 - 1e-9);
            mark(stream);
        }
    return isfinite(step);
}

/* A stream that meets no other needs no sharing. */
static void flow(struct burst *burst)
{
    EACH(stream, burst->streams) {
        bool alone = true;
        for (size_t i = 0; burst->contended && i < stream->pipe_count; i++)
            alone &= burst->pipes.at[stream->pipes[i]].users == 1;
        mark(stream);
        if ((stream->done = alone || stream->limit == 0)) {
            stream->end = fmin(stream->bytes / stream->limit, NEVER_S);
            stream->sent = stream->bytes;
            mark(stream);
        }
    }
    while (burst->contended && flow_on(burst))
        ;
}

static void time_stream(struct sim *sim, const struct stream *stream, struct reply *const *replies)
{
    const struct test *test = sim->state->ranks[stream->ranks[0]].test;
    const double ns_per_s = SECOND / luck(sim);
    const int64_t start_ns = sim->now_ns + (int64_t)(stream->start * SECOND),
                  span_ns = (int64_t)(stream->end * ns_per_s) + 1;
    for (unsigned side = 0; side < test->ends; side++) {
        const int rank = stream->ranks[side];
        const struct sim_rank *own = &sim->state->ranks[rank];
        if (!replies[rank])
            continue;
        struct timing *timing = &replies[rank]->ends.at[stream->ends[side]].timing;
        timing->start_ns = start_ns + sim_clock_offset(rank);
        timing->round_trip_ns = 20 * US;
        if (side == 0 && sim->hosts.at[rank].cpu_rate > 0) {
            timing->cpu_use = stream->bytes / stream->end / sim->hosts.at[rank].cpu_rate;
            timing->cpu_wait = own->ends.count > 1 ? 1 - timing->cpu_use : 0;
        }
        sim_note_member(end_of(sim, stream, 0), end_of(sim, stream, (int)side)->port,
                        side != (test->op == OP_GET), timing);
        if (side == 0)
            timing->timed_ns = span_ns;
        else if (observing_side(test))
            timing->received_ns = span_ns;
        if (side == 0 && own->orders.at[stream->ends[0]].intervals)
            timing->worst_rate = stream->messages / to_seconds(span_ns);
        if (side != observing_side(test) || !own->orders.at[stream->ends[side]].marks)
            continue;
        struct curve curve = {};
        for (size_t i = 0; i < stream->curve.count; i += 2) {
            *PUSH(curve.points) = timing->start_ns + (int64_t)(stream->curve.at[i] * ns_per_s);
            *PUSH(curve.points) =
                llround(stream->curve.at[i + 1] / stream->bytes * stream->messages);
        }
        *PUSH(timing->curves) = curve;
    }
}

static void answer(struct sim *sim, int rank, struct reply *reply)
{
    struct sim_rank *own = &sim->state->ranks[rank];
    int64_t took_ns = 0;
    EACH(end, reply->ends)
        took_ns = MAX(took_ns, end->timing.start_ns - sim_clock_offset(rank) - sim->now_ns +
                                   MAX(end->timing.timed_ns, end->timing.received_ns));
    if (took_ns > own->timeout_ns) {
        reply_clear(reply);
        *reply = (struct reply){g_strdup("it hung"), .weight = WEIGHT_TIMEOUT};
    }
    *sim_answer(sim, rank, sim->now_ns + CLAMP(own->timeout_ns, 0, took_ns)) = *reply;
    own->orders.count = 0;
}

static int by_due(const void *a, const void *b)
{
    const struct sim_answer *one = a, *other = b;
    return (one->due_ns > other->due_ns) - (one->due_ns < other->due_ns);
}

void sim_run_bursts(struct sim *sim)
{
    struct sim_state *state = sim->state;
    struct burst burst = {sim, .numbers = g_hash_table_new(nullptr, nullptr)};
    g_autofree struct reply **replies = xcalloc(sim->hosts.count, sizeof(struct reply *));
    EACH(rank, state->ordered) {
        const struct sim_rank *own = &state->ranks[*rank];
        replies[*rank] = xcalloc(1, sizeof(struct reply));
        EACH(end, own->ends) {
            struct end_reply timed = {.timing.start_ns =
                                          sim->now_ns + sim_clock_offset((int)*rank)};
            for (size_t i = 0; i < 2 * end->cpus.count; i++)
                *PUSH(timed.timing.cpus) = end->cpus.at[i / 2];
            *PUSH(replies[*rank]->ends) = timed;
            if (end->initiator || own->test->bidirectional)
                add_stream(&burst, (int)*rank, (size_t)(end - own->ends.at));
        }
    }
    flow(&burst);
    EACH(stream, burst.streams) {
        time_stream(sim, stream, replies);
        free(stream->curve.at);
    }
    EACH(rank, state->ordered) {
        answer(sim, (int)*rank, replies[*rank]);
        free(replies[*rank]);
    }
    state->ordered.count = 0;
    qsort(state->answers.at + state->answered, state->answers.count - state->answered,
          sizeof *state->answers.at, by_due);
    free(burst.streams.at);
    free(burst.pipes.at);
    g_hash_table_unref(burst.numbers);
}
