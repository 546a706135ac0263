/* All that is known against each part, merged into one suspect for it. See docs/cluster.md. */
#pragma once

#include "perf/judge/blame.h"

/* Gives the result's summary, which has its faults, its suspects, drain list and findings. */
void suspects_name(struct result *result, const struct blame *blame, const struct groups *groups,
                   const struct topology *topology);

/* Makes the drain list afresh from the suspects, in the order of the hosts. */
void suspects_list_drain(struct summary *summary, struct names hosts);

/* findings.c: says what the cases show together, where that is no one part's fault. */
void findings_describe(struct result *result, const struct blame *blame,
                       const struct groups *groups, const struct topology *topology);

/* parts.c: adds the suspects in the fabric, and those of flows in a soak that no part explains. */
void parts_name(struct result *result, const struct blame *blame, const struct groups *groups);
/* Widens the time of a suspect's fault. */
void suspect_add_span(struct suspect *suspect, struct span span);
/* Once the suspects have their reasons: adds that time to them. */
void parts_tell_times(struct result *result);
