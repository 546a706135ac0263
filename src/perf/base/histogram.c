#include "perf/base/histogram.h"

#include <math.h>
#include <sys/param.h>

static uint64_t bucket_middle(size_t bucket)
{
    const size_t shift = MAX(bucket >> HISTOGRAM_BITS, 1) - 1;
    return ((bucket - (shift << HISTOGRAM_BITS)) << shift) + (UINT64_C(1) << shift) / 2;
}

double histogram_percentile(const struct histogram *histogram, double percentile)
{
    uint64_t total = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        total += histogram->counts[i];
    if (total == 0)
        return NAN;

    const double rank = fmax(1, ceil((double)total * percentile / 100 - 1e-6));
    uint64_t seen = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS && rank < (double)total; i++) {
        seen += histogram->counts[i];
        if ((double)seen >= rank)
            return (double)MIN(bucket_middle(i), histogram->max_ps) * 1e-12;
    }
    return (double)histogram->max_ps * 1e-12;
}

json_t *histogram_to_json(const struct histogram *histogram)
{
    json_t *buckets = json_array();
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        if (histogram->counts[i])
            json_array_append_new(
                buckets, json_pack("[II]", (json_int_t)i, (json_int_t)histogram->counts[i]));
    return json_pack("{sI so}", "max_ps", (json_int_t)histogram->max_ps, "buckets", buckets);
}

void histogram_merge_json(struct histogram *histogram, const json_t *other)
{
    size_t i;
    json_t *pair;
    json_array_foreach(json_object_get(other, "buckets"), i, pair) {
        const uint64_t bucket = (uint64_t)json_integer_value(json_array_get(pair, 0));
        if (bucket < HISTOGRAM_BUCKETS)
            histogram->counts[bucket] += (uint64_t)json_integer_value(json_array_get(pair, 1));
    }
    histogram->max_ps = MAX(histogram->max_ps, (uint64_t)get_int(other, "max_ps"));
}
