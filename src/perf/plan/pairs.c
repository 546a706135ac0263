#include "perf/plan/pairs.h"

#include "perf/base/alloc.h"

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
