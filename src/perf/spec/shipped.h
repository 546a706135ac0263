/* The files of specs/, compiled in so that they work from any directory. */
#pragma once

#include <stddef.h>

struct shipped {
    const char *name; /* without folder or extension */
    const unsigned char *bytes;
    size_t size;
};

/* Each ends with a NULL name. */
extern const struct shipped shipped_suites[], shipped_envelopes[];
