/* Which limits apply to a result. */
#pragma once

#include "perf/spec/envelope.h"
#include "perf/spec/spec.h"

struct limits {
    double min, max;    /* NaN where there is none */
    char origin[512];   /* the entry that won, and any that scaled it */
    const char *source; /* where that entry says its figures come from; may be NULL */
    const char *lack;   /* when there are no limits: why */
};

struct rules {
    struct envelopes given;  /* --envelope */
    json_t *default_numbers; /* where in `defaults` each architecture's envelopes are */
    struct envelopes *defaults;
    size_t default_count;
    double link_rate; /* bytes per second; 0 when not given */
    bool measure_only;
    bool given_only; /* the shipped envelopes do not apply */
};

/* How many links, or directions of one, a record's figure adds up. */
static inline double record_links(const json_t *record)
{
    return json_object_get(record, "links") ? get_real(record, "links") : 1;
}

/* `fingerprint` is that of the record's first host. */
struct limits limits_find(struct rules *rules, const struct row *row, const json_t *record,
                          const json_t *fingerprint);

/* Notes which given envelopes match a measured case, whether or not they win. limits_find() does
 * this too. */
void limits_witness(struct rules *rules, const struct row *row, const json_t *record,
                    const json_t *fingerprint);

/* A new array that names each given envelope of which nothing, its bases included, has matched. */
json_t *limits_unmatched(const struct rules *rules);

void rules_free(struct rules *rules);
