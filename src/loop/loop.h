/* Pingpong and stream, written once.
 *
 * A back end includes this header, defines the primitives that it declares, and calls run_burst()
 * with a constant `variant` of its own choosing. Everything inlines, so the loop that results has
 * no indirect call, no branch on the operation and no clock read for a message. */
#pragma once

#include "loop/backend.h"
#include "loop/pacing.h"
#include "perf/base/clock.h"

#define INLINE static inline __attribute__((always_inline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* One message of a burst, and its slot. */
struct cursor {
    uint64_t index;
    size_t offset; /* of the slot */
    uint64_t lap;  /* earlier messages in the same slot */
};

enum posted {
    POST_DONE,   /* completed inline */
    POST_QUEUED, /* counts in in_flight() until it completes */
    POST_BUSY,   /* not sent, or not wholly: progress and post it again */
    POST_FAILED,
};

enum need { NEED_SEND = 1, NEED_RECEIVE = 2 };

/* `echo` is true in a pingpong, where the peer waits for this very message. */
INLINE enum posted post(struct link *link, int variant, bool echo, const struct cursor *at);
/* Whether the peer's message is here. Asked in order, until true. A failure shows in progress(). */
INLINE bool arrived(struct link *link, int variant, const struct cursor *at);
INLINE uint64_t in_flight(const struct link *link);
/* Moves the transport along. With `wait: sleep` it may block until `need` can be met. */
INLINE bool progress(struct link *link, enum need need);
/* Waits until all that we posted is complete, and all one-sided operations have landed. */
static bool drain(struct link *link);
/* Sends a signal, which carries nothing. */
static bool notify(struct link *link);
/* Whether `count` signals have come since the link was connected. */
static bool notified(struct link *link, uint64_t count);

/* After a poll of memory that found nothing. On AMD's CPUs, polls that run ahead speculatively add
 * up to a third to a latency. A pause holds them back on Zen 3. A fence does better on Zen 2 and on
 * Zen 5, which AVX-512 tells apart. Intel's pause is longer, and has not been shown to help. */
INLINE void relax(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_is("amdfam17h") ||
        (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx512f")))
        __builtin_ia32_lfence();
    else if (__builtin_cpu_is("amd"))
        __builtin_ia32_pause();
#endif
}

/* Copies of what the loops need of the link, which the compiler can keep in registers. */
struct ring {
    size_t slot_bytes, bytes;
    uint64_t window;
};

INLINE void advance(struct cursor *at, struct ring ring, bool rotates)
{
    at->index++;
    if (rotates && (at->offset += ring.slot_bytes) != ring.bytes)
        return;
    at->offset = 0;
    at->lap++;
}

/* Ends the chunk that reaches up to `*end`, and moves `*end` to that of the next. The last chunk
 * takes the remainder, so that no sample stands on only a few messages. */
INLINE bool next_chunk(struct burst *burst, uint64_t *end, uint64_t count)
{
    const uint64_t left = count - *end;
    if (!burst->chunk) {
        *end = count;
        return left > 0;
    }
    if (burst->gauge)
        atomic_store_explicit(burst->gauge, *end, memory_order_relaxed);
    if (burst->histogram) {
        const int64_t now = now_ns();
        const uint64_t ps = (uint64_t)(now - burst->chunk_start_ns) * 1000;
        if (*end > 0)
            histogram_add(burst->histogram, burst->chunk_count > 1 ? ps / burst->chunk_count : ps);
        burst->chunk_start_ns = now;
    }
    burst->chunk_count = left < 2 * burst->chunk ? left : burst->chunk;
    *end += burst->chunk_count;
    return left > 0;
}

static void add_point(struct burst *burst, int64_t time_ns, uint64_t delivered)
{
    *PUSH(*burst->curve) = time_ns;
    *PUSH(*burst->curve) = (int64_t)(burst->delivered_before + delivered);
}

INLINE bool mark_is_due(struct burst *burst, uint64_t index)
{
    if (likely(!burst->curve) || index < burst->next_mark)
        return false;
    burst->next_mark = index + burst->mark_every;
    return true;
}

INLINE void mark_received(struct burst *burst, uint64_t count)
{
    if (mark_is_due(burst, count))
        add_point(burst, now_ns(), count);
}

/* A post is no delivery. A remote write has landed only after a drain, and any other operation when
 * it is complete. */
static bool mark_posted(struct link *link, struct burst *burst, uint64_t count)
{
    if (link->test->ends == 2 && !op_is(link->test, OPS_FETCHING) && !drain(link))
        return false;
    add_point(burst, now_ns(), count - MIN(count, in_flight(link)));
    return true;
}

INLINE bool send_one(struct link *link, int variant, bool echo, const struct cursor *at,
                     uint64_t window)
{
    enum posted posted;
    while (unlikely((posted = post(link, variant, echo, at)) != POST_DONE)) {
        if (posted == POST_QUEUED) {
            /* In a pingpong, the answer is what we wait for. */
            while (!echo && in_flight(link) >= window)
                if (!progress(link, NEED_SEND))
                    return false;
            return true;
        }
        if (posted == POST_FAILED || !progress(link, NEED_SEND))
            return false;
    }
    return true;
}

INLINE bool receive_one(struct link *link, int variant, const struct cursor *at)
{
    while (!arrived(link, variant, at))
        if (!progress(link, NEED_RECEIVE))
            return false;
    return true;
}

INLINE bool send_stream(struct link *link, struct burst *burst, int variant, struct ring ring,
                        bool rotates)
{
    struct cursor at = {};
    for (uint64_t end = 0; next_chunk(burst, &end, burst->count);) {
        for (; at.index < end; advance(&at, ring, rotates))
            if (!send_one(link, variant, false, &at, ring.window))
                return false;
        if (end < burst->count && mark_is_due(burst, end) && !mark_posted(link, burst, end))
            return false;
    }
    return true;
}

INLINE bool receive_stream(struct link *link, struct burst *burst, int variant, struct ring ring)
{
    struct pacing pacing = pacing_start(link, burst->start_ns);
    struct cursor at = {};
    for (uint64_t end = 0; next_chunk(burst, &end, burst->count); mark_received(burst, end))
        for (; at.index < end; advance(&at, ring, true))
            while (!arrived(link, variant, &at)) {
                pacing_wait(&pacing, at.index);
                if (!progress(link, NEED_RECEIVE))
                    return false;
            }
    return true;
}

/* Two-sided streams in both directions. Neither end may wait for one direction alone. */
INLINE bool exchange(struct link *link, struct burst *burst, int variant, struct ring ring)
{
    struct cursor out = {}, in = {};
    const uint64_t count = burst->count;
    for (uint64_t end = 0; next_chunk(burst, &end, burst->peer_count); mark_received(burst, end)) {
        while (in.index < end) {
            enum posted posted = POST_BUSY;
            if (out.index < count && in_flight(link) < ring.window)
                posted = post(link, variant, false, &out);
            if (posted == POST_FAILED)
                return false;
            if (posted != POST_BUSY)
                advance(&out, ring, true);
            if (arrived(link, variant, &in))
                advance(&in, ring, true);
            else if (posted == POST_BUSY &&
                     !progress(link, (out.index < count ? NEED_SEND : 0) | NEED_RECEIVE))
                return false;
        }
    }
    burst->received_ns = now_ns();
    for (; out.index < count; advance(&out, ring, true)) {
        while (in_flight(link) >= ring.window)
            if (!progress(link, NEED_SEND))
                return false;
        if (!send_one(link, variant, false, &out, ring.window))
            return false;
    }
    return true;
}

/* A sampled pingpong reads the clock after a post, while the message is under way. */
INLINE bool pingpong(struct link *link, struct burst *burst, int variant, struct ring ring)
{
    struct cursor out = {}, in = {};
    const uint64_t count = burst->count;
    if (link->initiator) {
        if (!send_one(link, variant, true, &out, 0))
            return false;
        advance(&out, ring, true);
    }
    for (uint64_t end = 0; next_chunk(burst, &end, count);) {
        for (; in.index < end; advance(&in, ring, true), advance(&out, ring, true))
            if (!receive_one(link, variant, &in) ||
                (out.index < count && !send_one(link, variant, true, &out, 0)))
                return false;
    }
    return true;
}

static bool await_signal(struct link *link)
{
    link->signals_awaited++;
    while (!notified(link, link->signals_awaited))
        if (!progress(link, NEED_RECEIVE))
            return false;
    return true;
}

/* A stream in which the receiver signals after each half of the credits, and the sender waits for
 * the signal before last. */
INLINE bool credited_stream(struct link *link, struct burst *burst, int variant, struct ring ring)
{
    const uint64_t half = link->test->credits / 2;
    struct cursor at = {};
    for (uint64_t end = 0, due = half; next_chunk(burst, &end, burst->count);
         mark_received(burst, end)) {
        for (; at.index < end; advance(&at, ring, true)) {
            if (at.index == due + (link->initiator ? half : 0) && (due += half) < burst->count &&
                !(link->initiator ? await_signal(link) : notify(link)))
                return false;
            if (link->initiator ? !send_one(link, variant, false, &at, ring.window)
                                : !receive_one(link, variant, &at))
                return false;
        }
    }
    return true;
}

/* The first exchange waits out the peer's preparation; the second times the idle link. */
static bool start_together(struct link *link, struct burst *burst)
{
    for (int i = 0; i < 2; i++) {
        const int64_t before = now_ns();
        if (link->initiator ? !notify(link) || !await_signal(link)
                            : !await_signal(link) || !notify(link))
            return false;
        burst->start_ns = now_ns();
        burst->round_trip_ns = burst->start_ns - before;
    }
    return true;
}

/* A stream's clock runs until the peer has confirmed that everything is there. An answered
 * operation is its own confirmation, and one way of a bidirectional link does not wait for the
 * other. */
static bool confirm_delivery(struct link *link, struct burst *burst)
{
    const struct test *test = link->test;
    const bool pingpong = test->pattern == PATTERN_PINGPONG;
    const bool posts = link->initiator || pingpong || test->bidirectional;
    const bool serves = !link->initiator || pingpong || test->bidirectional;
    const int64_t looped_ns = now_ns();
    if (posts && !op_is(test, OPS_TWO_SIDED) && !drain(link))
        return false;
    const int64_t drained_ns = now_ns();
    if ((posts && !notify(link)) || (serves && !(await_signal(link) && notify(link))) ||
        (posts && !await_signal(link)))
        return false;
    const bool answered =
        op_is(test, OPS_FETCHING) || (test->bidirectional && !op_is(test, OPS_TWO_SIDED));
    burst->end_ns = pingpong ? looped_ns : answered ? drained_ns : now_ns();
    if (burst->curve && op_is(test, OPS_TWO_SIDED) && test->ends == 2)
        add_point(burst, burst->received_ns ? burst->received_ns : looped_ns, burst->peer_count);
    else if (burst->curve)
        add_point(burst, drained_ns, burst->count);
    return drain(link);
}

INLINE bool run_burst(struct link *link, struct burst *burst, int variant)
{
    const struct test *test = link->test;
    const struct payload *payload = &link->payload;
    const struct ring ring = {payload->slot_bytes, payload->slots * payload->slot_bytes,
                              test->window};
    const bool two_sided = op_is(test, OPS_TWO_SIDED);
    bool ok = start_together(link, burst);
    if (!ok)
        return false;
    if (burst->curve)
        add_point(burst, burst->start_ns, 0);
    if (test->pattern == PATTERN_PINGPONG)
        ok = pingpong(link, burst, variant, ring);
    else if (test->bidirectional && two_sided)
        ok = exchange(link, burst, variant, ring);
    else if (test->credits)
        ok = credited_stream(link, burst, variant, ring);
    else if (link->initiator || test->bidirectional)
        ok = payload->slots > 1 ? send_stream(link, burst, variant, ring, true)
                                : send_stream(link, burst, variant, ring, false);
    else if (two_sided)
        ok = receive_stream(link, burst, variant, ring);
    return ok && confirm_delivery(link, burst);
}
