/* The primitives of loop.h that mean nothing to a back end without a peer. */
#pragma once

#include "transports/loop.h"

INLINE bool arrived(struct link *link, int variant, const struct cursor *at)
{
    return true;
}

static bool notify(struct link *link)
{
    return true;
}

static bool notified(struct link *link, uint64_t count)
{
    return true;
}
