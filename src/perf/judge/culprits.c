/* The hosts that regrouping has found, as suspects. */
#include "perf/judge/cross_check.h"
#include "perf/judge/evidence.h"
#include "perf/judge/regroup.h"
#include "perf/judge/suspects.h"
#include "perf/model/rails.h"

#include <math.h>

static const char *port_of(const struct result *result, const struct group *group, const char *host)
{
    const struct rail *rail = rail_named(result, flow_rail(&group->like.total));
    return rail ? setting_of(rail->ports, host) : nullptr;
}

static bool is_good_on_another_rail(const struct groups *groups, const struct culprit *culprit)
{
    EACH(group, *groups)
        if (group != culprit->group && is_same_test(group, culprit->group))
            EACH(team, group->teams)
                EACH_IN_TEAM(sample, group, team)
                    if (sample->hosts[0] == culprit->host && team_is_good(group, team))
                        return true;
    return false;
}

static struct suspect suspect_for(const struct result *result, const struct groups *groups,
                                  const struct culprit *culprit)
{
    const struct case_result *like = &culprit->group->like;
    const char *host = groups->hosts.at[culprit->host],
               *port = port_of(result, culprit->group, host);
    const char *where = port ? intern_format(" on %s", port) : "";
    struct reading reading =
        reading_of(result, groups, culprit->group, team_samples(culprit->group, culprit->example));
    struct suspect suspect = {
        host, .device = port,
        .kind = port && is_good_on_another_rail(groups, culprit) ? SUSPECT_DEVICE : SUSPECT_NODE};
    reading.usual = culprit->example->usual;
    if (!reading.limit_origin) {
        reading.limit = NAN;
        reading.basis = nullptr;
    }
    reading.hosts.count = 0;
    EACH_IN_TEAM(sample, culprit->group, culprit->example)
        *PUSH(reading.hosts) = groups->hosts.at[sample->hosts[0]];
    suspect.reason =
        isnan(reading.value)
            ? intern_format("\"%s\" does not complete with it%s: %s", like->name, where,
                            or_empty(reading.remark))
            : intern_format(
                  "\"%s\" reads %s%s between it and a good host, against %s between two good ones",
                  like->name, format_noted(case_quantity(like, reading.value)).text, where,
                  format_noted(case_quantity(like, reading.usual)).text);
    *PUSH(suspect.hosts) = host;
    *PUSH(suspect.tests) = like->name;
    *PUSH(suspect.readings) = reading;
    *PUSH(suspect.evidence) = intern_format("None of the %zu groups that it was in did well, down "
                                            "to pairs with hosts that did well without it.",
                                            culprit->teams);
    suspect.action = isnan(reading.value) ? intern("Check the host's MPI installation, its limits "
                                                   "and its logs, and then test it again.")
                                          : action_for_suspect(&suspect, nullptr);
    return suspect;
}

void culprits_name(struct result *result, const struct groups *groups,
                   const struct narrowing *narrowing)
{
    struct summary *summary = &result->summary;
    EACH(culprit, narrowing->culprits) {
        const char *host = groups->hosts.at[culprit->host];
        struct suspect *suspect = nullptr;
        EACH(other, summary->suspects)
            suspect = other->host == host ? other : suspect;
        if (!suspect) {
            *(suspect = PUSH(summary->suspects)) = suspect_for(result, groups, culprit);
            cross_check_culprit(suspect, result, groups, culprit->group, culprit->host);
        }
        names_add(&suspect->tests, culprit->group->like.name);
    }
    suspects_list_drain(summary, groups->hosts);
    EACH(finding, narrowing->findings)
        names_add(&summary->findings, *finding);
}
