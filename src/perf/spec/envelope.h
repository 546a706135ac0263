/* Envelopes: limits kept apart from tests. */
#pragma once

#include "perf/spec/document.h"
#include "perf/spec/test.h"

/* What an entry can match on. Each but the size is compared as text, against globs. */
enum match {
    MATCH_NAME,
    MATCH_ARCH,
    MATCH_CPU,
    MATCH_TRANSPORT,
    MATCH_TL,
    MATCH_DEVICE,
    MATCH_METRIC,
    MATCH_WAIT,
    MATCH_SAME_HOST, /* "true" or "false" */
    MATCH_LOCAL,     /* likewise */
    MATCH_SIZE,
    MATCH_COUNT,
};

struct entry {
    json_t *match[MATCH_COUNT]; /* NULL, or the alternatives: globs, or [least, most] sizes */
    struct quantity min, max;
    double scale; /* 0 when not given */
    bool exempt;  /* judge: false */
    json_t *source;
    size_t line, column;
};

static inline bool entry_fits(const struct entry *entry, enum metric metric)
{
    return limit_fits(entry->min, metric) && limit_fits(entry->max, metric);
}

struct envelope {
    char *name;
    struct entry *entries;
    size_t count;
    bool is_base; /* of the envelope before it */
    bool matched; /* by some case; see limits_witness() */
};

/* Envelopes in order of precedence. */
struct envelopes {
    struct envelope *at;
    size_t count;
};

/* Appends a file or shipped envelope, and after it the shipped ones that it names as its base. */
bool envelopes_load(struct envelopes *envelopes, const char *name, struct err *err);
/* The same from an open document, which it closes. */
bool envelopes_read(struct envelopes *envelopes, struct document *doc, struct err *err);
void envelopes_free(struct envelopes *envelopes);
