/* The primitives of loop.h that mean nothing to a back end without a peer. */
#pragma once

#include "loop/loop.h"

INLINE bool arrived(struct link *link, int variant, const struct cursor *at)
{
    return true;
}

/* The rest of them, for a back end whose every message is done when post() returns. */
#define SYNCHRONOUS                                                                                \
    INLINE uint64_t in_flight(const struct link *link)                                             \
    {                                                                                              \
        return 0;                                                                                  \
    }                                                                                              \
    INLINE bool progress(struct link *link, enum need need)                                        \
    {                                                                                              \
        return true;                                                                               \
    }                                                                                              \
    static bool drain(struct link *link)                                                           \
    {                                                                                              \
        return true;                                                                               \
    }

static bool notify(struct link *link)
{
    return true;
}

static bool notified(struct link *link, uint64_t count)
{
    return true;
}
