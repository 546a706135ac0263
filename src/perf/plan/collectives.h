/* The cases of joint rows, in which many ranks make one figure. */
#pragma once

#include "perf/plan/plan.h"

/* Adds a collective's groups, at every size and on every lane. `paired` is by rank: their hosts
 * take part. */
void plan_add_collective(struct plan *plan, const struct row *row, const bool *paired);

/* As plan_one(), for a collective among these ranks, which come host by host. */
struct planned_case plan_group(const struct plan *plan, const struct row *row, uint64_t size,
                               struct ints ranks, const struct path *like);

/* Gives `planned` the members of `model`, a collective of another plan. */
struct planned_case plan_group_like(const struct plan *plan, struct planned_case planned,
                                    const struct planned_case *model);

/* What turns the rate of one member's messages into that of a joint case, for its metric. */
double case_joint_factor(const struct planned_case *planned);
