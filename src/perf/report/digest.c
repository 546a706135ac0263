#include "perf/report/digest.h"

#include "perf/base/alloc.h"
#include "perf/report/cells.h"

void digest_start(struct digest *digest)
{
    *digest = (struct digest){json_array(), json_array(), .skips = json_object(),
                              .regions = json_array()};
}

void digest_add(struct digest *digest, json_t *record)
{
    const enum verdict verdict = record_verdict(record);
    if (json_object_get(record, "offset") && json_array_size(digest->regions) < DIGEST_MAX)
        json_array_append(digest->regions, record);
    if (verdict == VERDICT_SKIP) {
        char *key = xformat("%s: %s", path_cell(record).text, get_text(record, "reason"));
        if (json_object_get(digest->skips, key) || json_object_size(digest->skips) < DIGEST_MAX) {
            json_t *names = get_or_make(digest->skips, key, json_array);
            if (json_array_size(names) < DIGEST_MAX)
                append_once(names, json_object_get(record, "name"));
        }
        free(key);
    } else if (is_trouble(verdict)) {
        if (digest->trouble_count++ < DIGEST_MAX)
            json_array_append(digest->troubles, record);
    } else if (digest->other_count++ < DIGEST_MAX) {
        json_array_append(digest->others, record);
    }
}

void digest_free(struct digest *digest)
{
    json_decref(digest->troubles);
    json_decref(digest->others);
    json_decref(digest->skips);
    json_decref(digest->regions);
    *digest = (struct digest){0};
}
