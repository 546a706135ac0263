#include "perf/judge/topology.h"

#include "perf/base/alloc.h"
#include "perf/base/text.h"
#include "perf/base/words.h"

#include <ctype.h>
#include <string.h>

#define NAMES_MAX 200000
#define NAME_BYTES_MAX 255

/* Expands the first bracket of `item`, and the rest by recursion. */
static bool expand_item(const char *item, json_t *names, struct err *err)
{
    const char *open = strchr(item, '[');
    const char *close = strchr(item, ']');
    if (strcspn(item, "[") > NAME_BYTES_MAX || json_array_size(names) >= NAMES_MAX)
        return fail(err, "a list holds at most 200,000 names of 255 bytes");
    if (!open && !close)
        return !*item || json_array_append_new(names, json_string(item)) == 0;
    for (const char *at = open; open && close > open && isdigit((unsigned char)at[1]);) {
        char *end;
        const unsigned long first = strtoul(at + 1, &end, 10);
        const int digits = (int)(end - at - 1);
        const unsigned long last =
            *end == '-' && isdigit((unsigned char)end[1]) ? strtoul(end + 1, &end, 10) : first;
        if (first > last || (*end != ',' && end != close))
            break;
        for (unsigned long number = first; number <= last; number++) {
            char *name =
                xformat("%.*s%0*lu%s", (int)(open - item), item, digits, number, close + 1);
            const bool ok = expand_item(name, names, err);
            free(name);
            if (!ok)
                return false;
        }
        if ((at = end) == close)
            return true;
    }
    return fail(err, "\"%.80s\" is not a list such as n[1-4,7]", item);
}

bool hostlist_expand(const char *list, json_t *names, struct err *err)
{
    char *copy = xformat("%s,", list);
    bool ok = true, inside = false;
    for (char *item = copy, *at = copy; ok && *at; at++) {
        inside = *at == '[' || (inside && *at != ']');
        if (*at == ',' && (!inside || !at[1])) {
            *at = '\0';
            ok = expand_item(item, names, err);
            item = at + 1;
        }
    }
    free(copy);
    return ok;
}

/* Returns the key of `parents`, which the caller frees. */
static char *member_key(const char *kind, const char *name, size_t length)
{
    char *key = xformat("%s %.*s", kind, (int)length, name);
    char *lower = lower_case(key);
    free(key);
    return lower;
}

/* `members` takes the names of all lines, so that one limit holds for the whole file. */
static bool read_switch(struct topology *topology, const json_t *words, json_t *members,
                        struct err *err)
{
    if (strncasecmp(text_at(words, 0), "SwitchName=", 11) != 0 || !text_at(words, 0)[11])
        return fail(err, "a line starts with SwitchName=NAME");
    const char *name = text_at(words, 0) + 11;
    const size_t number = number_of(topology->numbers, name);
    if (number == json_array_size(topology->names))
        json_array_append_new(topology->names, json_string(name));
    for (size_t i = 1; i < json_array_size(words); i++) {
        const char *word = text_at(words, i);
        const bool nodes = strncasecmp(word, "Nodes=", 6) == 0;
        size_t next = json_array_size(members);
        if (strncasecmp(word, "LinkSpeed=", 10) == 0)
            continue;
        if (!nodes && strncasecmp(word, "Switches=", 9) != 0)
            return fail(err, "\"%.80s\" is none of Nodes=, Switches= and LinkSpeed=", word);
        if (!hostlist_expand(strchr(word, '=') + 1, members, err))
            return false;
        for (; next < json_array_size(members); next++) {
            char *key =
                member_key(nodes ? "host" : "switch", text_at(members, next), NAME_BYTES_MAX);
            if (!json_object_get(topology->parents, key))
                json_object_set_new(topology->parents, key, json_integer((json_int_t)number));
            free(key);
        }
    }
    return true;
}

bool topology_load(struct topology *topology, const char *path, struct err *err)
{
    *topology = (struct topology){json_object(), json_array(), json_object()};
    json_auto_t *lines = words_read(path, err);
    json_auto_t *members = json_array();
    size_t i;
    json_t *line;
    json_array_foreach(lines, i, line)
        if (!read_switch(topology, json_object_get(line, "words"), members, err))
            return fail_within(err, "%s:%d: ", path, (int)get_int(line, "line"));
    return lines && (json_array_size(members) > 0 || fail(err, "%s: the file names no node", path));
}

void topology_free(struct topology *topology)
{
    json_decref(topology->numbers);
    json_decref(topology->names);
    json_decref(topology->parents);
}

static const json_t *parent_of(const struct topology *topology, const char *kind, const char *name,
                               size_t length)
{
    char *key = member_key(kind, name, length);
    const json_t *parent = json_object_get(topology->parents, key);
    free(key);
    return parent;
}

struct ancestry topology_ancestry(const struct topology *topology, const char *host)
{
    struct ancestry ancestry = {0};
    const json_t *parent = parent_of(topology, "host", host, NAME_BYTES_MAX);
    if (!parent)
        parent = parent_of(topology, "host", host, strcspn(host, "."));
    while (parent && ancestry.count < TOPOLOGY_DEPTH_MAX) {
        const size_t number = ancestry.at[ancestry.count++] = (size_t)json_integer_value(parent);
        parent = parent_of(topology, "switch", text_at(topology->names, number), NAME_BYTES_MAX);
    }
    return ancestry;
}
