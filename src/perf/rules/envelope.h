/* Envelopes: limits kept apart from tests. */
#pragma once

#include "perf/model/model.h"
#include "perf/spec/document.h"

static inline struct quantity limit_quantity(struct limit limit)
{
    return (struct quantity){limit.dimension, limit.value};
}

static inline bool entry_fits(const struct entry *entry, enum metric metric)
{
    return limit_fits(limit_quantity(entry->min), metric) &&
           limit_fits(limit_quantity(entry->max), metric);
}

/* What an entry asks of a key, or NULL. */
const struct condition *entry_condition(const struct entry *entry, enum match key);

/* Appends a file or shipped envelope, and after it the shipped ones that it names as its base. */
bool envelopes_load(struct envelopes *envelopes, const char *name, struct err *err);
/* The same from an open document, which it closes. */
bool envelopes_read(struct envelopes *envelopes, struct document *doc, struct err *err);

/* The rules' own copy of a shipped envelope with its bases, which is added if they have none yet.
 * It is empty if nothing shipped has that name. */
struct envelope_list rules_shipped(struct rules *rules, const char *name);
