#include "perf/judge/teams.h"

#include "perf/judge/stats.h"

#include <math.h>

/* As for flows: an outlier also lies this many times farther off than the better quartile. */
#define SPREADS 4
/* One host can be in two teams, and so spoil the median of so few. */
#define FEW_TEAMS 4
/* How much slower than the others a team must be that has also broken a limit. */
#define LEAST_DEVIATION 0.1

/* Many ranks make a collective noisier than a flow. */
static double deviation_of(const struct group *group)
{
    return !isnan(group->like.deviation) ? group->like.deviation
           : case_is_time(&group->like)  ? 1
                                         : 0.25;
}

static bool is_retest(const struct group *group, const struct team *team)
{
    return team_samples(group, team)->number == RETEST;
}

static bool are_alike(const struct team *a, const struct team *b)
{
    return a->hosts == b->hosts && a->ranks == b->ranks;
}

/* Most retests are of suspects, so there the better quartile is the usual figure. */
static void rank_alike(struct group *group, const struct team *model)
{
    const bool retests = is_retest(group, model);
    struct reals values = {};
    EACH(team, group->teams)
        if (are_alike(team, model) && (retests || !is_retest(group, team)) &&
            team_samples(group, team)->value > 0)
            *PUSH(values) = team_samples(group, team)->value;
    double usual = NAN, factor = 1 + deviation_of(group);
    if (values.count > 0) {
        const size_t last = values.count - 1, quarter = last / 4,
                     middle = retests || values.count <= FEW_TEAMS ? quarter : last / 2;
        sort_values(values.at, values.count);
        usual = values.at[case_is_time(&group->like) ? middle : last - middle];
        if (values.count > FEW_TEAMS)
            factor = fmax(
                factor,
                1 + SPREADS *
                        (case_slowness(
                             &group->like, usual,
                             values.at[case_is_time(&group->like) ? quarter : last - quarter]) -
                         1));
    }
    free(values.at);
    EACH(team, group->teams) {
        if (!are_alike(team, model) || is_retest(group, team) != retests)
            continue;
        team->usual = usual;
        EACH_IN_TEAM(sample, group, team)
            sample->outlier = case_slowness(&group->like, sample->best, usual) > factor;
    }
    if (model == group->teams.at && values.count > 1) {
        group->median = usual;
        group->threshold = case_is_time(&group->like) ? usual * factor : usual / factor;
    }
}

void teams_rank(struct group *group)
{
    EACH(team, group->teams)
        team->usual = 0;
    EACH(team, group->teams)
        if (team->usual == 0)
            rank_alike(group, team);
}

bool team_is_good(const struct group *group, const struct team *team)
{
    const struct sample *sample = team_samples(group, team);
    return !sample->outlier &&
           (sample->verdict == VERDICT_PASS || sample->verdict == VERDICT_UNJUDGED);
}

bool team_is_bad(const struct group *group, const struct team *team)
{
    const struct sample *sample = team_samples(group, team);
    return sample->outlier || sample->verdict == VERDICT_FAIL || sample->verdict == VERDICT_ERROR ||
           sample_is_lapse(group, sample);
}

bool team_stands_out(const struct group *group, const struct team *team)
{
    const struct sample *sample = team_samples(group, team);
    bool has_witness = false;
    EACH(other, group->teams)
        has_witness |= are_alike(other, team) && team_is_good(group, other);
    return has_witness && team_is_bad(group, team) &&
           (isnan(sample->value) || sample->outlier ||
            case_slowness(&group->like, sample->best, team->usual) > 1 + LEAST_DEVIATION);
}
