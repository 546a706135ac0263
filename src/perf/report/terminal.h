/* Whether a person is watching stdout. */
#pragma once

#include <stdbool.h>

bool terminal_is_watched(void);
