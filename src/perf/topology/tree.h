/* Collects the attachments that a reader finds, and holds them to what topology_read() promises. */
#pragma once

#include "perf/topology/read.h"

#include <glib.h>

struct tree {
    struct attachment *attachments;
    size_t count;
    size_t mentions;      /* repeats count too, so that the limit bounds the time */
    GHashTable *seen;     /* a set of attachments */
    GHashTable *hosts;    /* spellings, by name in lower case */
    GHashTable *switches; /* struct tree_switch, likewise */
    const char *path;     /* where the reader is; interned */
    size_t line;
};

void tree_init(struct tree *tree);
void tree_free(struct tree *tree);

/* The texts need not be interned. Neither puts the place in its message. */
bool tree_attach(struct tree *tree, struct attachment attachment, struct err *err);
bool tree_attach_list(struct tree *tree, const char *parent, const char *hostlist, bool are_hosts,
                      struct err *err);

/* Refuses a loop, and too many levels. */
bool tree_check(struct tree *tree, struct err *err);
