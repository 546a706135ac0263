#include "perf/plan/pairs.h"

#include "perf/base/random.h"
#include "perf/base/text.h"
#include "perf/base/words.h"
#include "perf/spec/fields.h"

#include <string.h>
#include <unistd.h>

#define DEFAULT_RANDOM_STEPS 3
#define HOST_PARTNERS_MAX 16
#define PAIRS_MAX 20e6

/* As the lines of a pair file. */
static bool parse_list(struct pairs_option *option, enum pairing kind, const char *list,
                       struct err *err)
{
    g_auto(GStrv) items = g_strsplit(list, ",", 0);
    *option = (struct pairs_option){kind, "--pairs", .lines = json_array()};
    for (char **item = items; *item; item++) {
        g_auto(GStrv) ends = g_strsplit(*item, "/", 0);
        if (g_strv_length(ends) != 2)
            return fail(err, "\"%s\" is not a sender and a receiver, as in list:n1/n2,n3/n4",
                        *item);
        json_array_append_new(
            option->lines, json_pack("{si s[oo]}", "line", (int)(item - items) + 1, "words",
                                     new_text(g_strstrip(ends[0])), new_text(g_strstrip(ends[1]))));
    }
    return *items || fail(err, "say which pairs, as in list:n1/n2,n3/n4");
}

bool pairs_parse(struct pairs_option *option, const char *text, struct err *err)
{
    static const char *const names[] = {"neighbours", "cover",  "all",  "random",
                                        "bisection",  "incast", "host", nullptr};
    const char *colon = strchr(text, ':');
    if (g_ascii_strncasecmp(text, "list:", strlen("list:")) == 0)
        return parse_list(option, PAIRING_FILE, colon + 1, err);
    char *word = xformat("%.*s", (int)strcspn(text, ":"), text);
    unsigned kind = PAIRING_NEIGHBOURS;
    const bool named =
        strcasecmp(word, "neighbors") == 0 || parse_choice(names, "pairing", word, &kind, err);
    free(word);
    if (!named) {
        if (access(text, F_OK) != 0)
            return fail_within(err, "there is no pair file %s; ", text);
        *option = (struct pairs_option){PAIRING_FILE, text, .lines = words_read(text, err)};
        return option->lines != nullptr;
    }
    *option = (struct pairs_option){kind, colon ? colon + 1 : nullptr, DEFAULT_RANDOM_STEPS};
    if (kind == PAIRING_HOST)
        return (colon && colon[1]) || fail(err, "say which host, as in host:n17");
    if (!colon || kind == PAIRING_INCAST)
        return true;
    if (kind == PAIRING_BISECTION && strchr(colon, '/'))
        return parse_list(option, kind, colon + 1, err);
    if (kind != PAIRING_RANDOM)
        return fail(err, "%s takes nothing after a colon", names[kind]);
    return parse_count(colon + 1, &option->steps, err) &&
           (option->steps > 0 || fail(err, "a random sample needs at least one partner"));
}

/* The host, other than `except`, with the most ranks left; the first of equals. */
static size_t fullest(const struct cluster *cluster, const size_t *taken, size_t except)
{
    size_t best = except, most = 0;
    for (size_t i = 0; i < cluster->hosts.count; i++) {
        const size_t left = cluster->host_ranks.at[i].count - taken[i];
        if (i != except && left > most) {
            best = i;
            most = left;
        }
    }
    return best;
}

void pairs_neighbours(struct pairs *pairs, const struct cluster *cluster)
{
    size_t *taken = xcalloc(cluster->hosts.count, sizeof *taken);
    for (size_t i = 0; i < cluster->ranks.count / 2; i++) {
        const size_t first = fullest(cluster, taken, SIZE_MAX);
        const int a = (int)cluster->host_ranks.at[first].at[taken[first]++];
        const size_t second = fullest(cluster, taken, first);
        const int b = (int)cluster->host_ranks.at[second].at[taken[second]++];
        *PUSH(*pairs) = (struct pair){{MIN(a, b), MAX(a, b)}, 0};
    }
    for (size_t host = 0; host < cluster->hosts.count && cluster->hosts.count > 1; host++)
        if (taken[host] == 0)
            *PUSH(*pairs) =
                (struct pair){{first_rank(cluster, host), first_rank(cluster, !host)}, 1};
    free(taken);
}

/* The other pairings are between units: hosts or, where there is only one, its ranks. */
static size_t unit_count(const struct cluster *cluster)
{
    return cluster->hosts.count > 1 ? cluster->hosts.count : cluster->ranks.count;
}

/* Pairs the first rank of one unit with the first of the other, the second with the second, and so
 * on. Flows that compete take only the first. */
static void join(struct pairs *pairs, const struct cluster *cluster, size_t from, size_t to,
                 unsigned step)
{
    if (cluster->hosts.count == 1) {
        *PUSH(*pairs) = (struct pair){{(int)from, (int)to}, step};
        return;
    }
    const struct ints a = cluster->host_ranks.at[from], b = cluster->host_ranks.at[to];
    for (size_t i = 0; i < (pairs->together ? 1 : MIN(a.count, b.count)); i++)
        *PUSH(*pairs) = (struct pair){{(int)a.at[i], (int)b.at[i]}, step};
}

void pairs_join(struct pairs *pairs, const struct cluster *cluster, size_t from, size_t to,
                unsigned step, bool way_back)
{
    const size_t before = pairs->count;
    join(pairs, cluster, from, to, step);
    for (size_t i = before; i < pairs->count; i++)
        pairs->at[i].way_back = way_back;
}

/* The caller frees the array. */
static size_t *chosen_units(const struct cluster *cluster, const bool *chosen, size_t *count)
{
    size_t *units = xcalloc(unit_count(cluster), sizeof *units);
    *count = 0;
    for (size_t unit = 0; unit < unit_count(cluster); unit++)
        if (!chosen || chosen[unit])
            units[(*count)++] = unit;
    return units;
}

void pairs_halves(struct pairs *pairs, const struct cluster *cluster, const bool *chosen,
                  unsigned step)
{
    size_t count;
    g_autofree size_t *units = chosen_units(cluster, chosen, &count);
    const size_t second = count - count / 2;
    for (unsigned back = 0; count >= 4 && back < 2; back++)
        for (size_t i = 0; i < count / 2; i++)
            pairs_join(pairs, cluster, units[i + back * second], units[i + !back * second],
                       step + back, back);
}

void pairs_ring(struct pairs *pairs, const struct cluster *cluster, const bool *chosen)
{
    size_t count;
    g_autofree size_t *units = chosen_units(cluster, chosen, &count);
    for (unsigned step = 0; count > 1 && step < 3; step++)
        for (size_t i = 0; i < count; i++)
            if (step == (count % 2 && i == count - 1 ? 2 : i % 2))
                pairs_join(pairs, cluster, units[i], units[(i + 1) % count], step,
                           count == 2 && step == 1);
}

/* The number of pairs that come before a step. */
static size_t pairs_before(const struct pairs *pairs, unsigned step)
{
    size_t low = 0, high = pairs->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (pairs->at[middle].step < step)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct pairs pairs_of_step(const struct pairs *pairs, unsigned step)
{
    const size_t first = pairs_before(pairs, step), count = pairs_before(pairs, step + 1) - first;
    return (struct pairs){count ? pairs->at + first : nullptr, count, pairs->together};
}

/* A round-robin tournament: the last seat stays, and the rest turn. With an odd number of units,
 * the last seat is empty. Each round makes two steps, one for each direction. */
static void tournament(struct pairs *pairs, const struct cluster *cluster, const size_t *seats,
                       uint64_t rounds)
{
    const size_t units = unit_count(cluster);
    const size_t turning = roundup(units, 2) - 1;
    for (unsigned step = 0; step < 2 * MIN(rounds, turning); step++)
        for (size_t i = 0, round = step / 2; i <= turning / 2; i++) {
            const size_t ends[] = {(round + i) % turning,
                                   i ? (round + turning - i) % turning : turning};
            if (ends[1] < units)
                join(pairs, cluster, seats[ends[step % 2]], seats[ends[1 - step % 2]], step);
        }
    EACH(pair, *pairs)
        pair->mirror = pair->step % 2;
}

static bool pairs_tournament(struct pairs *pairs, const struct pairs_option *option,
                             const struct cluster *cluster, struct err *err)
{
    const size_t units = unit_count(cluster);
    const uint64_t partners = option->kind == PAIRING_RANDOM ? MIN(option->steps, units) : units;
    const double count = (double)cluster->ranks.count * (double)MIN(partners, units - 1);
    if (count > PAIRS_MAX)
        return fail(err,
                    "--pairs: that makes %.0f pairs, and the limit is 20,000,000; use "
                    "--pairs cover or random:N, or fewer ranks on each host",
                    count);
    size_t *seats = xcalloc(units, sizeof *seats);
    for (size_t i = 0; i < units; i++)
        seats[i] = i;
    if (option->kind == PAIRING_RANDOM)
        shuffle(seats, units, &(uint64_t){option->seed});
    tournament(pairs, cluster, seats, partners);
    free(seats);
    return true;
}

/* A host by its name, which may lack the domain, or else a rank by its number. Returns -1 if there
 * is none. Names come from `index`. */
static int find_rank(const struct cluster *cluster, GHashTable *index, const char *word)
{
    g_autofree char *name = lower_case(word);
    const struct ints *known = g_hash_table_lookup(index, name);
    uint64_t rank;
    struct err no_number;
    if (known)
        return (int)known->at[0];
    return parse_count(word, &rank, &no_number) && rank < cluster->ranks.count ? (int)rank : -1;
}

/* Each host's ranks, by its full and by its short name. */
static GHashTable *index_hosts(const struct cluster *cluster)
{
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, free, nullptr);
    for (int full = 0; full < 2; full++)
        for (size_t host = 0; host < cluster->hosts.count; host++) {
            char *name = lower_case(or_empty(cluster->hosts.at[host].name));
            name[strcspn(name, full ? "" : ".")] = '\0';
            g_hash_table_insert(index, name, &cluster->host_ranks.at[host]);
        }
    return index;
}

static bool is_absent(struct names absent, const char *word)
{
    g_autofree char *wanted = short_host_name(word);
    EACH(host, absent) {
        g_autofree char *name = short_host_name(or_empty(*host));
        if (strcmp(name, wanted) == 0)
            return true;
    }
    return false;
}

/* The first unit, if there is no name. */
static bool find_unit(const struct cluster *cluster, const char *name, size_t *unit,
                      struct err *err)
{
    g_autoptr(GHashTable) index = index_hosts(cluster);
    const int rank = name ? find_rank(cluster, index, name) : 0;
    if (rank < 0)
        return fail(err, "--pairs: \"%s\" is no host or rank of this run", name);
    *unit = cluster->hosts.count > 1 ? host_number(cluster, rank) : (size_t)rank;
    return true;
}

/* The partners are spread evenly, so that some are on other switches. */
static bool pairs_one_host(struct pairs *pairs, const char *name, const struct cluster *cluster,
                           struct err *err)
{
    const size_t units = unit_count(cluster), partners = MIN(units - 1, HOST_PARTNERS_MAX);
    size_t own = 0;
    if (!find_unit(cluster, name, &own, err))
        return false;
    for (unsigned i = 0; i < partners; i++) {
        const size_t partner = (own + 1 + i * (units - 1) / partners) % units;
        pairs_join(pairs, cluster, own, partner, 2 * i, false);
        pairs_join(pairs, cluster, partner, own, 2 * i + 1, true);
    }
    return true;
}

static bool pairs_incast(struct pairs *pairs, const char *name, const struct cluster *cluster,
                         struct err *err)
{
    size_t target = 0;
    if (!find_unit(cluster, name, &target, err))
        return false;
    for (size_t unit = 0; unit < unit_count(cluster); unit++)
        if (unit != target)
            join(pairs, cluster, unit, target, 0);
    return true;
}

/* `seen` holds the pairs so far. */
static bool read_pair(struct pair *pair, const json_t *words, const struct cluster *cluster,
                      GHashTable *index, GHashTable *seen, struct err *err)
{
    if (json_array_size(words) != 2)
        return fail(err,
                    "a line names a sender and a receiver, apart by blanks, such as \"n1 n2\"");
    for (size_t side = 0; side < 2; side++) {
        const char *word = json_string_value(json_array_get(words, side));
        if ((pair->ranks[side] = find_rank(cluster, index, word)) < 0)
            return fail(err, "\"%s\" is no host or rank of this run", word);
    }
    if (pair->ranks[0] == pair->ranks[1])
        return fail(err, "both ends are rank %d; within a host, give two ranks' numbers",
                    pair->ranks[0]);
    return g_hash_table_add(
               seen, GSIZE_TO_POINTER(pair->ranks[0] * cluster->ranks.count + pair->ranks[1])) ||
           fail(err, "the pair is listed twice");
}

/* Lines run at the same time, up to the first that needs a rank again. */
static bool pairs_from_file(struct pairs *pairs, const struct pairs_option *option,
                            const struct cluster *cluster, struct names absent, struct err *err)
{
    g_autoptr(GHashTable) index = index_hosts(cluster);
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    unsigned *free_from = xcalloc(cluster->ranks.count, sizeof *free_from);
    struct pair pair = {};
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(option->lines); i++) {
        const json_t *line = json_array_get(option->lines, i);
        const json_t *words = json_object_get(line, "words");
        if (is_absent(absent, text_at(words, 0)) || is_absent(absent, text_at(words, 1)))
            continue;
        ok = read_pair(&pair, words, cluster, index, seen, err) ||
             fail_within(err, "%s:%d: ", option->argument, (int)get_int(line, "line"));
        if (!ok)
            break;
        pair.step = MAX(pair.step, MAX(free_from[pair.ranks[0]], free_from[pair.ranks[1]]));
        free_from[pair.ranks[0]] = free_from[pair.ranks[1]] = pair.step + 1;
        *PUSH(*pairs) = pair;
    }
    free(free_from);
    return ok && (pairs->count > 0 || fail(err, "%s: the file lists no pair", option->argument));
}

bool pairs_make(struct pairs *pairs, const struct pairs_option *option,
                const struct cluster *cluster, struct names absent, struct err *err)
{
    const size_t half = unit_count(cluster) / 2;
    pairs->together = option->kind == PAIRING_BISECTION || option->kind == PAIRING_INCAST;
    switch (option->lines ? PAIRING_FILE : option->kind) {
    case PAIRING_NEIGHBOURS: pairs_neighbours(pairs, cluster); return true;
    case PAIRING_COVER: pairs_ring(pairs, cluster, nullptr); return true;
    case PAIRING_BISECTION:
        /* An odd host gets its turn when all move up by one. */
        for (unsigned step = 0; step < 2 + 2 * (unit_count(cluster) % 2); step++)
            for (size_t i = step / 2; i < half + step / 2; i++)
                join(pairs, cluster, i + step % 2 * half, i + (1 - step % 2) * half, step);
        return true;
    case PAIRING_INCAST: return pairs_incast(pairs, option->argument, cluster, err);
    case PAIRING_HOST: return pairs_one_host(pairs, option->argument, cluster, err);
    case PAIRING_FILE: return pairs_from_file(pairs, option, cluster, absent, err);
    default: return pairs_tournament(pairs, option, cluster, err);
    }
}
