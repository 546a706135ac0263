#include "perf/plan/pairs.h"

#include "perf/base/alloc.h"
#include "perf/base/random.h"
#include "perf/base/text.h"
#include "perf/base/words.h"
#include "perf/spec/fields.h"

#include <string.h>
#include <unistd.h>

#define DEFAULT_RANDOM_STEPS 3

bool pairing_parse(struct pairing *pairing, const char *text, struct err *err)
{
    static const char *const names[] = {"neighbours", "all", "random", "bisection", "incast", NULL};
    const char *colon = strchr(text, ':');
    char *word = xformat("%.*s", (int)strcspn(text, ":"), text);
    unsigned kind = PAIRING_NEIGHBOURS;
    const bool named =
        strcasecmp(word, "neighbors") == 0 || parse_choice(names, "pairing", word, &kind, err);
    free(word);
    if (!named) {
        if (access(text, F_OK) != 0)
            return fail_within(err, "there is no pair file %s; ", text);
        *pairing = (struct pairing){PAIRING_FILE, text, .lines = words_read(text, err)};
        return pairing->lines != NULL;
    }
    *pairing = (struct pairing){kind, colon ? colon + 1 : NULL, DEFAULT_RANDOM_STEPS};
    if (!colon || kind == PAIRING_INCAST)
        return true;
    if (kind != PAIRING_RANDOM)
        return fail(err, "%s takes nothing after a colon", names[kind]);
    return parse_count(colon + 1, &pairing->steps, err) &&
           (pairing->steps > 0 || fail(err, "a random sample needs at least one partner"));
}

/* The host, other than `except`, with the most ranks left; the first of equals. */
static size_t fullest(const struct cluster *cluster, const size_t *taken, size_t except)
{
    size_t best = except, most = 0;
    for (size_t i = 0; i < cluster->host_count; i++) {
        const size_t left = cluster->hosts[i].rank_count - taken[i];
        if (i != except && left > most) {
            best = i;
            most = left;
        }
    }
    return best;
}

void pairs_neighbours(struct pairs *pairs, const struct cluster *cluster)
{
    size_t *taken = xcalloc(cluster->host_count, sizeof *taken);
    for (size_t i = 0; i < cluster->rank_count / 2; i++) {
        const size_t first = fullest(cluster, taken, SIZE_MAX);
        const int a = cluster->hosts[first].ranks[taken[first]++];
        const size_t second = fullest(cluster, taken, first);
        const int b = cluster->hosts[second].ranks[taken[second]++];
        *APPEND(pairs->at, pairs->count) = (struct pair){{MIN(a, b), MAX(a, b)}, 0};
    }
    free(taken);
}

/* The other pairings are between units: hosts or, where there is only one, its ranks. */
static size_t unit_count(const struct cluster *cluster)
{
    return cluster->host_count > 1 ? cluster->host_count : cluster->rank_count;
}

/* Pairs the first rank of one unit with the first of the other, the second with the second, and so
 * on. Flows that compete take only the first. */
static void join(struct pairs *pairs, const struct cluster *cluster, size_t from, size_t to,
                 unsigned step)
{
    if (cluster->host_count == 1) {
        *APPEND(pairs->at, pairs->count) = (struct pair){{(int)from, (int)to}, step};
        return;
    }
    const struct host *a = &cluster->hosts[from], *b = &cluster->hosts[to];
    for (size_t i = 0; i < (pairs->together ? 1 : MIN(a->rank_count, b->rank_count)); i++)
        *APPEND(pairs->at, pairs->count) = (struct pair){{a->ranks[i], b->ranks[i]}, step};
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
}

static void pairs_tournament(struct pairs *pairs, const struct pairing *pairing,
                             const struct cluster *cluster)
{
    const size_t units = unit_count(cluster);
    size_t *seats = xcalloc(units, sizeof *seats);
    for (size_t i = 0; i < units; i++)
        seats[i] = i;
    if (pairing->kind == PAIRING_RANDOM)
        shuffle(seats, units, &(uint64_t){pairing->seed});
    tournament(pairs, cluster, seats,
               pairing->kind == PAIRING_RANDOM ? pairing->steps : UINT32_MAX);
    free(seats);
}

/* A host by its name, which may lack the domain, or else a rank by its number. Returns -1 if there
 * is none. Names come from `index`. */
static int find_rank(const struct cluster *cluster, const json_t *index, const char *word)
{
    char *name = lower_case(word);
    const json_t *known = json_object_get(index, name);
    free(name);
    uint64_t rank;
    struct err no_number;
    if (known)
        return (int)json_integer_value(known);
    return parse_count(word, &rank, &no_number) && rank < cluster->rank_count ? (int)rank : -1;
}

/* Each host's first rank, by its full and by its short name. */
static json_t *index_hosts(const struct cluster *cluster)
{
    json_t *index = json_object();
    for (int full = 0; full < 2; full++)
        for (const struct host *host = cluster->hosts; host < cluster->hosts + cluster->host_count;
             host++) {
            char *name = lower_case(host->name);
            json_object_setn_new(index, name, strcspn(name, full ? "" : "."),
                                 json_integer(host->ranks[0]));
            free(name);
        }
    return index;
}

static bool pairs_incast(struct pairs *pairs, const char *name, const struct cluster *cluster,
                         struct err *err)
{
    json_auto_t *index = index_hosts(cluster);
    const int rank = name ? find_rank(cluster, index, name) : 0;
    if (rank < 0)
        return fail(err, "--pairs: \"%s\" is no host or rank of this run", name);
    const size_t target = cluster->host_count > 1 ? cluster->ranks[rank].host : (size_t)rank;
    for (size_t unit = 0; unit < unit_count(cluster); unit++)
        if (unit != target)
            join(pairs, cluster, unit, target, 0);
    return true;
}

/* `seen` holds the pairs so far. */
static bool read_pair(struct pair *pair, const json_t *words, const struct cluster *cluster,
                      const json_t *index, json_t *seen, struct err *err)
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
    const size_t before = json_object_size(seen);
    json_object_setn_new_nocheck(seen, (const char *)pair->ranks, sizeof pair->ranks, json_true());
    return json_object_size(seen) > before || fail(err, "the pair is listed twice");
}

/* Lines run at the same time, up to the first that needs a rank again. */
static bool pairs_from_file(struct pairs *pairs, const struct pairing *pairing,
                            const struct cluster *cluster, const json_t *absent, struct err *err)
{
    json_auto_t *index = index_hosts(cluster);
    json_auto_t *seen = json_object();
    unsigned *free_from = xcalloc(cluster->rank_count, sizeof *free_from);
    struct pair pair = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(pairing->lines); i++) {
        const json_t *line = json_array_get(pairing->lines, i);
        const json_t *words = json_object_get(line, "words");
        if (json_object_get(absent, text_at(words, 0)) ||
            json_object_get(absent, text_at(words, 1)))
            continue;
        ok = read_pair(&pair, words, cluster, index, seen, err) ||
             fail_within(err, "%s:%d: ", pairing->argument, (int)get_int(line, "line"));
        if (!ok)
            break;
        pair.step = MAX(pair.step, MAX(free_from[pair.ranks[0]], free_from[pair.ranks[1]]));
        free_from[pair.ranks[0]] = free_from[pair.ranks[1]] = pair.step + 1;
        *APPEND(pairs->at, pairs->count) = pair;
    }
    free(free_from);
    return ok && (pairs->count > 0 || fail(err, "%s: the file lists no pair", pairing->argument));
}

bool pairs_make(struct pairs *pairs, const struct pairing *pairing, const struct cluster *cluster,
                const json_t *absent, struct err *err)
{
    const size_t half = unit_count(cluster) / 2;
    pairs->together = pairing->kind == PAIRING_BISECTION || pairing->kind == PAIRING_INCAST;
    switch (pairing->kind) {
    case PAIRING_NEIGHBOURS: pairs_neighbours(pairs, cluster); return true;
    case PAIRING_BISECTION:
        for (unsigned step = 0; step < 2; step++)
            for (size_t i = 0; i < half; i++)
                join(pairs, cluster, i + step * half, i + (1 - step) * half, step);
        return true;
    case PAIRING_INCAST: return pairs_incast(pairs, pairing->argument, cluster, err);
    case PAIRING_FILE: return pairs_from_file(pairs, pairing, cluster, absent, err);
    default: pairs_tournament(pairs, pairing, cluster); return true;
    }
}
