#include "perf/cli/runs.h"

#include "perf/base/text.h"

#include <glob.h>

static bool add_folder(struct names *paths, const char *folder, struct err *err)
{
    char *escaped = glob_escape(folder);
    char *pattern = xformat("%s/*.json", escaped);
    glob_t found = {0};
    const bool ok = glob(pattern, 0, NULL, &found) == 0 ||
                    fail(err, "%s: the folder holds no .json file", folder);
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        *PUSH(*paths) = intern(found.gl_pathv[i]);
    globfree(&found);
    free(pattern);
    free(escaped);
    return ok;
}

static bool add_once(GHashTable *seen, const char *path)
{
    char *real = realpath(path, NULL);
    return g_hash_table_add(seen, real ? real : g_strdup(path));
}

bool runs_list(const json_t *operands, size_t first, size_t end, struct names others,
               struct names *paths, struct err *err)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    for (size_t i = first; i < end; i++) {
        if (!g_file_test(text_at(operands, i), G_FILE_TEST_IS_DIR))
            *PUSH(*paths) = g_intern_string(text_at(operands, i));
        else if (!add_folder(paths, text_at(operands, i), err))
            return false;
    }
    EACH(path, others)
        add_once(seen, *path);
    EACH(path, *paths)
        if (!add_once(seen, *path))
            return fail(err, "%s is named twice; each run counts once, and on one side", *path);
    return true;
}

bool runs_read(struct names paths, struct runs_reader *reader, struct err *err)
{
    bool ok = true;
    for (reader->run = 0; ok && reader->run < paths.count; reader->run++) {
        struct stored stored;
        ok = stored_open(&stored, paths.at[reader->run], err);
        for (struct case_result c; ok && stored_next(&stored, &c, err); case_result_clear(&c))
            ok = reader->visit(reader->context, &stored, &c, err);
        ok &= !stored.failed;
        reader->incomplete |= ok && !stored_is_complete(&stored);
        reader->end(reader->context);
        result_clear(&reader->header);
        reader->header = stored.header;
        stored.header = (struct result){0};
        stored_close(&stored);
    }
    return ok;
}
