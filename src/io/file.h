/* The back ends of the file transport. */
#pragma once

#include "loop/backend.h"

/* What files are made and checked through. */
#define STAGING_BYTES (1 << 20)

extern const struct backend blocks_backend, many_backend, requests_backend, handoff_backend;
