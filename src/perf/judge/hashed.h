/* Flows of several paths: whether one path is slow beside the others, what the slow ones share, and
 * which members of bonds have carried them. */
#pragma once

#include "perf/model/case.h"

/* hashed.c */

/* The figure of a flow's good paths; NaN if it has just one. */
double usual_path(const struct case_result *c, const struct flow *flow);

/* Whether the worst path is so far from the others that it fails without any limit. A short run can
 * ride a link's burst, so the others count for no more than `link_rate`, unless that is 0. */
bool path_stands_out(const struct case_result *c, const struct flow *flow, double link_rate,
                     struct err *why);

/* Whether a flow that is in trouble owes that to some of its paths, and not to its ends. */
bool has_slow_path(const struct case_result *c, const struct flow *flow);

enum path_state { PATH_GOOD, PATH_UNCLEAR, PATH_SLOW };
/* Of each path of a judged flow. The caller frees the array. */
enum path_state *path_states(const struct case_result *c, const struct flow *flow);

/* Such as "at least 7 of 64 paths are slow, where the good ones read 190 Mb/s". */
const char *slow_paths_text(const struct case_result *c, const struct flow *flow);

/* path_blame.c. Start from zeroes. */
struct path_record {
    GHashTable *cleared, *carried; /* links on a good path, and members on any; by their keys */
    struct case_result_list slow;  /* the first flows that have a slow path, each as a case */
    size_t least_paths;            /* of any flow that stood for the links of a leaf; or 0 */
};

void path_record_add(struct path_record *record, const struct case_result *c);
void path_record_free(struct path_record *record);

/* Whether some path has left a port by that member, or with `receiving` has reached it so. */
bool member_has_carried(const struct path_record *record, const char *host, const char *device,
                        const char *member, bool receiving);

/* Adds the slow paths to the result's suspects, and the cables or members that they share. */
void path_record_blame(const struct path_record *record, struct result *result);

/* bonds.c: each member of a bond owes traffic both ways. */
void cover_bond(const struct path_record *record, const char *host, const struct device *port,
                const char *rail, struct coverage *coverage);
