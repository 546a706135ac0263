#include "perf/run/fleet.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"
#include "perf/run/world.h"

#include <stdio.h>
#include <string.h>

/* While its worker measures, a supervisor looks for messages only this often. */
#define QUIET_NS (50 * MS)
/* What a supervisor gets, past a deadline, to end its worker and say so. */
#define GRACE_NS (5 * SECOND)
#define HEARTBEAT_NS (5 * SECOND)
/* A rank that hears nothing for this long has been cut off, and leaves. */
#define ORPHAN_NS (60 * SECOND)
#define STATUS_BROKEN 3

/* The worker knows all of a host's fingerprint but MPI. */
static json_t *poll_own(struct supervisor *supervisor, int64_t wait_ns)
{
    json_t *reply = supervisor_poll(supervisor, wait_ns);
    if (json_object_get(reply, "fingerprint"))
        json_object_set_new(json_object_get(reply, "fingerprint"), "mpi", world_library());
    return reply;
}

void fleet_start(struct fleet *fleet, int size)
{
    *fleet = (struct fleet){.size = size,
                            .members = xcalloc((size_t)size, sizeof *fleet->members),
                            .lost = -1,
                            .heartbeat_ns = now_ns() + HEARTBEAT_NS};
}

/* Takes over `message`. */
static void deliver(struct fleet *fleet, int rank, json_t *message)
{
    if (rank == 0)
        supervisor_submit(&fleet->own, message);
    else if (!fleet->members[rank].lost)
        world_send(rank, message);
    json_decref(message);
}

void fleet_ask(struct fleet *fleet, int rank, json_t *request, int64_t timeout_ns)
{
    struct member *member = &fleet->members[rank];
    json_object_set_new(request, "protocol", json_integer(PROTOCOL_VERSION));
    json_object_set_new(request, "timeout_ns", json_integer(timeout_ns));
    member->due_ns = now_ns() + (member->lost ? 0 : MAX(timeout_ns, 0) + GRACE_NS);
    fleet->owed++;
    deliver(fleet, rank, request);
}

void fleet_cancel(struct fleet *fleet, int rank)
{
    struct member *member = &fleet->members[rank];
    if (!member->due_ns)
        return;
    member->due_ns = MIN(member->due_ns, now_ns() + GRACE_NS);
    deliver(fleet, rank, json_pack("{ss}", "phase", "cancel"));
}

static json_t *find_overdue(struct fleet *fleet, int *rank)
{
    const int64_t now = now_ns();
    for (*rank = 1; *rank < fleet->size; ++*rank) {
        struct member *member = &fleet->members[*rank];
        if (member->due_ns && member->due_ns <= now) {
            member->lost = true;
            fleet->lost = fleet->lost < 0 ? *rank : fleet->lost;
            return failure_reply(WEIGHT_GONE, "the rank has fallen silent");
        }
    }
    if (now >= fleet->heartbeat_ns) {
        fleet->heartbeat_ns = now + HEARTBEAT_NS;
        for (int other = 1; other < fleet->size; other++)
            deliver(fleet, other, json_pack("{ss}", "phase", "heartbeat"));
    }
    return NULL;
}

json_t *fleet_next(struct fleet *fleet, int *rank)
{
    const int64_t start = now_ns();
    while (fleet->owed > 0 && !world_interrupted()) {
        json_t *reply = fleet->size > 1 ? world_receive(rank) : NULL;
        if (!reply)
            reply = find_overdue(fleet, rank);
        if (!reply) {
            const bool quiet = fleet->own.busy && !world_is_sending();
            *rank = 0;
            reply = poll_own(&fleet->own, quiet ? QUIET_NS : world_pause_ns(now_ns() - start));
        }
        if (reply && fleet->members[*rank].due_ns) {
            fleet->members[*rank].due_ns = 0;
            fleet->owed--;
            return reply;
        }
        json_decref(reply); /* late, from a rank that we gave up on */
    }
    return NULL;
}

bool fleet_is_broken(const struct fleet *fleet)
{
    return fleet->lost >= 0 || world_interrupted();
}

void fleet_finish(struct fleet *fleet, int status)
{
    const bool broken = fleet_is_broken(fleet);
    /* mpirun ends the job, and may drop output, as soon as one rank exits with a failure. */
    fflush(NULL);
    for (int rank = 1; rank < fleet->size; rank++)
        deliver(fleet, rank,
                json_pack("{ss si sb}", "phase", "exit", "status", status, "broken", broken));
    supervisor_end(&fleet->own);
    free(fleet->members);
    if (broken)
        world_abort(status);
}

int fleet_serve(void)
{
    struct supervisor supervisor = {0};
    for (int64_t heard = now_ns(), active = heard; now_ns() - heard < ORPHAN_NS;) {
        int rank;
        json_auto_t *request = world_receive(&rank);
        const char *phase = get_text(request, "phase");
        if (request)
            heard = now_ns();
        if (strcmp(phase, "exit") == 0) {
            supervisor_end(&supervisor);
            if (get_flag(request, "broken"))
                world_abort((int)get_int(request, "status"));
            return (int)get_int(request, "status");
        }
        if (request && strcmp(phase, "heartbeat") != 0)
            supervisor_submit(&supervisor, request);
        json_auto_t *reply = poll_own(&supervisor, supervisor.busy && !world_is_sending()
                                                       ? QUIET_NS
                                                       : world_pause_ns(now_ns() - active));
        if (reply) {
            world_send(0, reply);
            active = now_ns();
        }
    }
    supervisor_end(&supervisor);
    fputs("perftest: rank 0 has fallen silent\n", stderr);
    world_abort(STATUS_BROKEN);
}
