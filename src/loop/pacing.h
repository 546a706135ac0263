/* How a stream's receiver paces its polls.
 *
 * One that has caught up with a stream over UCX's shared memory takes each cache line away from the
 * sender that is about to fill it. On AMD's CPUs, letting the sender get ahead can double the rate.
 * So it pauses after a poll that found nothing. Whether to pause after one that found only a few
 * depends on whether the two CPUs share a cache, which a virtual machine can neither see nor keep.
 * So now and then it tries the other way, and keeps the faster. */
#pragma once

#include "loop/backend.h"
#include "perf/base/clock.h"

#define PACING_PAUSES 16
#define PACING_FEW 8
/* In messages. */
#define PACING_TRIAL 512
#define PACING_SPELL (32 * PACING_TRIAL)

struct pacing {
    bool on, trying;
    bool patient;         /* it pauses after a few, too */
    uint64_t polled_at;   /* the messages that had come by the last poll */
    uint64_t from, until; /* those of this spell or trial */
    int64_t from_ns;
    double spell_ns; /* for each message of the last spell */
};

static inline struct pacing pacing_start(const struct link *link, int64_t start_ns)
{
    struct pacing pacing = {.until = PACING_TRIAL, .from_ns = start_ns};
#ifdef __x86_64__
    const struct test *test = link->test;
    pacing.on = __builtin_cpu_is("amd") && transport_is(test->transport, ON_UCX) &&
                test->wait == WAIT_POLL && !test->sync && link->size <= 256;
#endif
    return pacing;
}

/* Ends a spell or a trial, when `received` messages have come by `time_ns`. */
static inline void pacing_turn(struct pacing *pacing, uint64_t received, int64_t time_ns)
{
    const double each_ns = (double)(time_ns - pacing->from_ns) / (double)(received - pacing->from);
    if (!pacing->trying || each_ns > pacing->spell_ns)
        pacing->patient = !pacing->patient;
    pacing->trying = !pacing->trying;
    pacing->spell_ns = each_ns;
    pacing->from = received;
    pacing->from_ns = time_ns;
    pacing->until = received + (pacing->trying ? PACING_TRIAL : PACING_SPELL);
}

/* Comes before each poll. */
static inline void pacing_wait(struct pacing *pacing, uint64_t received)
{
#ifdef __x86_64__
    if (!pacing->on)
        return;
    if (received >= pacing->until)
        pacing_turn(pacing, received, now_ns());
    if (received - pacing->polled_at < (pacing->patient ? PACING_FEW : 1))
        for (unsigned i = 0; i < PACING_PAUSES; i++)
            __builtin_ia32_pause();
    pacing->polled_at = received;
#endif
}
