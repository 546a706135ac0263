/* perftest-worker: measures what its supervisor asks for, one request at a time. */
#include "config.h"
#include "perf/base/alloc.h"
#include "perf/base/channel.h"
#include "perf/base/clock.h"
#include "perf/worker/host.h"
#include "perf/worker/session.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

static bool describe(struct session *session, json_t *request, json_t *reply, struct err *err)
{
    return host_describe(reply, err);
}

static const struct {
    const char *name;
    bool (*serve)(struct session *session, json_t *request, json_t *reply, struct err *err);
} phases[] = {
    {"describe", describe},       {"discover", session_discover}, {"open", session_open},
    {"connect", session_connect}, {"prime", session_run},         {"run", session_run},
    {"rest", session_rest},       {"close", session_close},
};

static bool serve(struct session *session, json_t *request, json_t *reply, struct err *err)
{
    if (get_int(request, "protocol") != PROTOCOL_VERSION)
        return fail(err, "this worker is from another release (%s); rebuild it", PACKAGE_VERSION);
    for (size_t i = 0; i < COUNT_OF(phases); i++)
        if (strcmp(phases[i].name, get_text(request, "phase")) == 0)
            return phases[i].serve(session, request, reply, err);
    return fail(err, "the worker has no phase \"%s\"", get_text(request, "phase"));
}

int main(void)
{
    struct stat socket;
    if (fstat(WORKER_FD, &socket) != 0 || !S_ISSOCK(socket.st_mode)) {
        fputs("perftest-worker is started by perftest; run `mpirun -np 2 perftest`\n", stderr);
        return 2;
    }
    /* No loop looks up from its work, so only this ends a worker whose supervisor was killed. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    setvbuf(stdout, NULL, _IOLBF, 0);

    static struct session session;
    struct channel channel = {.fd = WORKER_FD};
    while (!channel.broken) {
        json_auto_t *request = channel_receive(&channel, session.lingering ? MS : 60 * SECOND);
        if (!request) {
            if (session.lingering)
                session_idle(&session);
            continue;
        }
        struct err err;
        json_auto_t *reply = json_object();
        if (!serve(&session, request, reply, &err)) {
            json_object_set_new(reply, "error", new_text(err.text));
            json_object_set_new(reply, "unable", json_boolean(err.unable));
        }
        channel_send(&channel, reply);
    }
    channel_close(&channel);
    return 0;
}
