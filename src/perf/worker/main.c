/* perftest-worker: measures what its supervisor asks for, one request at a time. */
#include "config.h"
#include "host/device.h"
#include "perf/base/channel.h"
#include "perf/base/clock.h"
#include "perf/worker/host.h"
#include "perf/worker/probe.h"
#include "perf/worker/session.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

static bool serve(struct session *session, const struct request *request, struct reply *reply,
                  struct err *err)
{
    if (request->protocol != PROTOCOL_VERSION)
        return fail(err, "this worker is from another release (%s); rebuild it", PACKAGE_VERSION);
    switch (request->phase) {
    case PHASE_DESCRIBE: return host_describe(request, reply, err);
    case PHASE_DISCOVER: return session_discover(session, request, reply, err);
    case PHASE_PORTS: return device_list_ports(&reply->devices, request->names, err);
    case PHASE_LISTEN: return probe_listen(request, reply, err);
    case PHASE_PROBE: return probe_send(request, reply, err);
    case PHASE_OPEN: return session_open(session, request, reply, err);
    case PHASE_CONNECT: return session_connect(session, request, reply, err);
    case PHASE_PRIME:
    case PHASE_RUN: return session_run(session, request, reply, err);
    case PHASE_REST: return session_rest(session, request, reply, err);
    case PHASE_CLOSE: return session_close(session, request, reply, err);
    default: return fail(err, "the worker has no phase \"%s\"", phase_names[request->phase]);
    }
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
        struct request request = {0};
        if (!channel_receive(&channel, request_record(), &request,
                             session.lingering ? MS : 60 * SECOND)) {
            if (session.lingering)
                session_idle(&session);
            continue;
        }
        struct err err;
        struct reply reply = {0};
        if (!serve(&session, &request, &reply, &err)) {
            reply.error = g_strdup(err.text);
            reply.unable = err.unable;
        }
        channel_send(&channel, reply_record(), &reply);
        request_clear(&request);
        reply_clear(&reply);
    }
    channel_close(&channel);
    return 0;
}
