/* The loops, over a scripted link: posts are refused, queued or done at random, and a peer answers.
 */
#include "support.h"

#include "loop/loop.h"

struct fake {
    struct link link;
    uint64_t seed;
    uint64_t posted, queued, most_queued, delivered, received;
    uint64_t signals, fail_at;
    int64_t confirmed_ns; /* when the peer's last signal came */
};

static struct fake *fake_of(struct link *link)
{
    return (struct fake *)link;
}

INLINE enum posted post(struct link *link, int variant, bool echo, const struct cursor *at)
{
    struct fake *fake = fake_of(link);
    const uint64_t slots = link->payload.slots;
    cr_assert(at->index == fake->posted && at->lap == at->index / slots &&
              at->offset == at->index % slots * 64);
    if (fake->posted + 1 == fake->fail_at)
        return POST_FAILED;
    if (echo)
        cr_assert_eq(fake->posted, fake->received, "a ping went out before the last pong came");
    const enum posted posted = (enum posted)(next_random(&fake->seed) % 3);
    fake->posted += posted != POST_BUSY;
    fake->delivered += posted == POST_DONE;
    fake->queued += posted == POST_QUEUED;
    fake->most_queued = MAX(fake->most_queued, fake->queued);
    return posted;
}

INLINE bool arrived(struct link *link, int variant, const struct cursor *at)
{
    struct fake *fake = fake_of(link);
    cr_assert_eq(at->index, fake->received);
    const bool here =
        next_random(&fake->seed) % 2 && (link->test->bidirectional || fake->delivered > at->index);
    fake->received += here;
    return here;
}

INLINE uint64_t in_flight(const struct link *link)
{
    return ((const struct fake *)link)->queued;
}

INLINE bool progress(struct link *link, enum need need)
{
    struct fake *fake = fake_of(link);
    if (fake->queued > 0 && next_random(&fake->seed) % 8 == 0) {
        fake->queued--;
        fake->delivered++;
    }
    return true;
}

static bool drain(struct link *link)
{
    while (in_flight(link) > 0)
        progress(link, NEED_SEND);
    return true;
}

static bool notify(struct link *link)
{
    fake_of(link)->signals++;
    return true;
}

static bool notified(struct link *link, uint64_t count)
{
    struct fake *fake = fake_of(link);
    fake->confirmed_ns = now_ns();
    return fake->signals >= count && fake->queued == 0;
}

static bool run(struct fake *fake, struct burst *burst, const char *keys, uint64_t seed,
                uint64_t fail_at)
{
    struct spec spec = one_row(keys);
    *fake = (struct fake){{.test = &spec.rows->test, .initiator = true}, seed, .fail_at = fail_at};
    fake->link.payload = (struct payload){.slot_bytes = 64, .slots = 1 + seed % 4};
    const bool ok = run_burst(&fake->link, burst, 0);
    spec_free(&spec);
    return ok;
}

Test(loop, stream_keeps_its_window_and_stops_the_clock_after_delivery)
{
    static const char *const rows[] = {
        "transport: tcp, metric: rate, window: 4",
        "transport: tcp, metric: rate, window: 4, bidirectional: true",
        "transport: uct, op: put, metric: rate, window: 4"};
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct fake fake;
        struct burst burst = {.count = 200 + seed,
                              .peer_count = seed % 3 == 1 ? 100 + 3 * seed : 200 + seed};
        cr_assert(run(&fake, &burst, rows[seed % 3], seed, 0));
        cr_assert(fake.delivered == burst.count && fake.most_queued == 4);
        cr_assert_eq(fake.received, seed % 3 == 1 ? burst.peer_count : 0);
        cr_assert_geq(burst.end_ns, fake.confirmed_ns);
    }
}

Test(loop, pingpong_alternates_and_samples_each_chunk)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        static struct histogram histogram;
        struct fake fake;
        struct burst burst = {.count = 1 + seed * 3,
                              .histogram = memset(&histogram, 0, sizeof histogram),
                              .chunk = 1 + seed % 5};
        cr_assert(run(&fake, &burst, "transport: tcp, metric: latency", seed, 0));
        cr_assert(fake.posted == burst.count && fake.received == burst.count);
        uint64_t samples = 0;
        for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
            samples += histogram.counts[i];
        cr_assert_eq(samples, MAX(burst.count / burst.chunk, 1));
    }
}

Test(loop, failed_post_ends_the_burst)
{
    struct fake fake;
    cr_expect_not(run(&fake, &(struct burst){.count = 50}, "transport: tcp, metric: rate", 1, 20));
    cr_expect_eq(fake.posted, 19);
}

Test(pacing, keeps_to_the_faster_way_and_follows_a_change)
{
    struct pacing pacing = {.until = PACING_TRIAL};
    int64_t time_ns = 0;
    for (int better = 0; better < 4; better++) {
        uint64_t counts[2] = {};
        for (int turn = 0; turn < 200; turn++) {
            const uint64_t count = pacing.until - pacing.from;
            const bool right = pacing.patient == better % 2;
            counts[right] += count;
            pacing_turn(&pacing, pacing.until, time_ns += (int64_t)count * (right ? 50 : 60));
        }
        cr_assert_gt(counts[true], 15 * counts[false]);
    }
}
