#include "perf/cli/runs.h"

#include "perf/base/alloc.h"
#include "perf/base/text.h"

#include <glob.h>
#include <sys/stat.h>

static bool add_folder(json_t *paths, const char *folder, struct err *err)
{
    char *escaped = glob_escape(folder);
    char *pattern = xformat("%s/*.json", escaped);
    glob_t found = {0};
    const bool ok = glob(pattern, 0, NULL, &found) == 0 ||
                    fail(err, "%s: the folder holds no .json file", folder);
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        json_array_append_new(paths, json_string_nocheck(found.gl_pathv[i]));
    globfree(&found);
    free(pattern);
    free(escaped);
    return ok;
}

json_t *runs_list(const json_t *operands, size_t first, size_t end, struct err *err)
{
    json_auto_t *paths = json_array();
    json_auto_t *seen = json_object();
    struct stat file;
    for (size_t i = first; i < end; i++) {
        if (stat(text_at(operands, i), &file) != 0 || !S_ISDIR(file.st_mode))
            json_array_append(paths, json_array_get(operands, i));
        else if (!add_folder(paths, text_at(operands, i), err))
            return NULL;
    }
    for (size_t i = 0; i < json_array_size(paths); i++) {
        char *real = realpath(text_at(paths, i), NULL);
        const bool twice = number_of(seen, real ? real : text_at(paths, i)) != i;
        free(real);
        if (twice) {
            err_set(err, "%s is named twice; each run counts once", text_at(paths, i));
            return NULL;
        }
    }
    return json_incref(paths);
}

bool runs_read(const json_t *paths, struct runs_reader *reader, struct err *err)
{
    bool ok = true;
    for (size_t run = 0; ok && run < json_array_size(paths); run++) {
        struct stored stored;
        ok = stored_open(&stored, text_at(paths, run), err);
        for (json_t *record; ok && (record = stored_next(&stored, err)); json_decref(record))
            ok = reader->visit(reader->context, run, record, err);
        ok &= !stored.failed;
        reader->incomplete |= ok && !stored_is_complete(&stored);
        json_decref(reader->header);
        reader->header = json_incref(stored.header);
        stored_close(&stored);
    }
    return ok;
}

static uint64_t hash_value(uint64_t hash, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        hash = hash_value(hash, json_array_get(value, i));
    return hash_text(hash + (uint64_t)json_integer_value(value) + json_is_true(value),
                     json_is_string(value) ? json_string_value(value) : "");
}

size_t runs_case_number(json_t *index, const json_t *record, const char *const *keys)
{
    uint64_t hash = 1;
    char key[17];
    for (; *keys; keys++)
        hash = hash_value(hash, json_object_get(record, *keys));
    snprintf(key, sizeof key, "%llx", (unsigned long long)hash);
    return number_of(index, key);
}
