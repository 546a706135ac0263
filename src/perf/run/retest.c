#include "perf/run/retest.h"

#include "perf/base/alloc.h"

/* An end against partners, then its other direction, then the pairs that are left. */
#define PASSES_MAX 4

struct session {
    const struct schedule *outer;
    struct census *census;
    json_t *records;
    struct planned *cases;
    size_t *groups; /* of each case */
};

static void on_starting(void *context, const json_t *record)
{
    const struct schedule *outer = ((struct session *)context)->outer;
    outer->starting(outer->context, record);
}

static bool on_finished(void *context, const struct planned *planned, json_t *record)
{
    struct session *session = context;
    const size_t group = session->groups[planned - session->cases];
    json_object_set_new(record, "group", json_integer((json_int_t)group));
    json_array_append(session->records, record);
    census_add_retest(session->census, group, record);
    return true;
}

/* Returns how many of the retests can run. A host that a resumed run left out has no rank. */
static size_t plan_retests(struct session *session, const struct blame *blame)
{
    const struct plan *plan = session->outer->plan;
    size_t count = 0;
    for (const struct retest *retest = blame->retests;
         retest < blame->retests + blame->retest_count; retest++) {
        const json_t *facts = session->census->groups[retest->group].facts;
        const size_t row = (size_t)get_int(facts, "row");
        if (retest->ranks[0] < 0 || retest->ranks[1] < 0 || row >= plan->spec->count)
            continue;
        const struct planned model = {&plan->spec->rows[row], (uint64_t)get_int(facts, "size"),
                                      .path.devices = {facts}, .wave = count};
        session->groups[count] = retest->group;
        session->cases[count++] =
            plan_counterpart(plan, plan->cluster, &model, model.row, retest->ranks);
    }
    return count;
}

bool retest_suspects(const struct schedule *schedule, struct census *census,
                     const struct topology *topology, json_t *records)
{
    struct session session = {schedule, census, records};
    struct schedule alone = *schedule;
    alone.until_ns = 0;
    alone.starting = on_starting;
    alone.finished = on_finished;
    alone.context = &session;
    census_rank(census);
    bool ok = true;
    for (size_t pass = 0, count = 1; ok && count > 0 && pass < PASSES_MAX; pass++) {
        struct blame blame = blame_find(census, topology, TRUST_RETESTS);
        session.cases = xcalloc(blame.retest_count, sizeof *session.cases);
        session.groups = xcalloc(blame.retest_count, sizeof *session.groups);
        count = plan_retests(&session, &blame);
        ok = schedule_run(&alone, session.cases, count);
        free(session.cases);
        free(session.groups);
        blame_free(&blame);
    }
    return ok;
}
