/* The error rates of `qualify` as a whole, at its shipped thresholds. FLEETS sets how many are
 * drawn, and FIRST_FLEET the first seed. */
#include "draw.h"

#include <criterion/criterion.h>

#define MOST_HOSTS 200

static uint64_t setting(const char *name, uint64_t fallback)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : fallback;
}

static bool is_within(struct names some, struct names all)
{
    EACH(name, some)
        if (!names_have(all, *name))
            return false;
    return true;
}

Test(campaign, faulty_fleets_never_pass_and_their_faults_are_named)
{
    const uint64_t first = setting("FIRST_FLEET", 0), fleets = setting("FLEETS", 400);
    unsigned large = 0, exact = 0;
    for (uint64_t seed = first; seed < first + fleets; seed++) {
        struct trial trial = trial_draw(seed, MOST_HOSTS, 1 + seed % 2);
        const enum status status = sim_run(trial.sim, "run qualify %s", trial.options);
        const struct names named = suspect_parts(&trial.sim->result);
        g_autofree char *text = names_join(named, 6);
        cr_expect_neq(status, STATUS_OK, "%s: it passed", trial.story);
        if (trial.sim->hosts.count >= 4) {
            const bool right = is_within(named, trial.parts) && is_within(trial.parts, named);
            large++;
            exact += right;
            cr_expect(is_within(trial.sim->result.summary.drain, trial.drain),
                      "%s: a healthy host is drained, among %s", trial.story, text);
            if (!right)
                cr_log_info("%s: named %s", trial.story, text);
        }
        if (fleets == 1)
            puts(trial.sim->output);
        free(named.at);
        trial_free(&trial);
    }
    cr_log_info("%u of %u fleets of four hosts or more had exactly their faults named", exact,
                large);
    cr_assert_geq(exact, 0.99 * large, "only %u of %u had exactly their faults named", exact,
                  large);
}

Test(campaign, healthy_fleets_pass)
{
    const uint64_t first = setting("FIRST_FLEET", 0), fleets = setting("FLEETS", 400);
    unsigned passed = 0;
    for (uint64_t seed = first; seed < first + fleets; seed++) {
        struct trial trial = trial_draw(~seed, MOST_HOSTS, 0);
        const enum status status = sim_run(trial.sim, "run qualify %s", trial.options);
        passed += status == STATUS_OK;
        cr_expect_eq(trial.sim->result.summary.drain.count, 0, "%s: a host is drained",
                     trial.story);
        if (status != STATUS_OK)
            cr_log_info("%s: exit %d", trial.story, status);
        if (fleets == 1)
            puts(trial.sim->output);
        trial_free(&trial);
    }
    cr_log_info("%u of %u healthy fleets passed", passed, (unsigned)fleets);
    cr_assert_geq(passed, 0.99 * (double)fleets, "only %u passed", passed);
}
