#include "perf/worker/session.h"

#include "host/affinity.h"
#include "perf/base/alloc.h"
#include "perf/spec/fields.h"

static const struct backend *const backends[] = {
#define TRANSPORT(name, ...) &name##_backend,
#include "perf/spec/transports.def"
#undef TRANSPORT
};

bool session_discover(struct session *session, json_t *request, json_t *reply, struct err *err)
{
    unsigned transport;
    if (!parse_choice(transport_names, "transport", get_text(request, "transport"), &transport,
                      err))
        return false;
    json_t *devices = json_array();
    json_object_set_new(reply, "devices", devices);
    return !backends[transport]->discover || backends[transport]->discover(devices, err);
}

static bool link_failed(const struct link *link, struct err *err)
{
    *err = *link->err;
    return false;
}

/* The link is opened on its own CPU, so that its memory is first touched there. */
static bool open_link(struct session *session, const json_t *end, json_t *opened, struct err *err)
{
    const struct test *test = &session->test;
    if (test_memory(test) == MEMORY_OTHER)
        return fail(err, "memory type \"%s\" is not available", test->memory);
    if (!host_place(end, err))
        return false;
    struct link *link = xcalloc(1, session->backend->link_size);
    *link = (struct link){.test = test,
                          .size = (size_t)get_int(session->request, "size"),
                          .initiator = get_flag(end, "initiator"),
                          .end = end,
                          .err = &session->errs[session->count],
                          .first = session->count ? session->links[0] : link,
                          .thread = (unsigned)(session->count % test->threads),
                          .token = get_text(session->request, "token"),
                          .burst_max = UINT64_MAX,
                          .granule = 1,
                          .details = json_object()};
    session->links[session->count++] = link;
    json_auto_t *address = json_object();
    if (!session->backend->open(link, address))
        return link_failed(link, err);
    if (test->verify == VERIFY_FULL && !link->checks_itself)
        link->burst_max = MIN(link->burst_max, link->payload.slots);
    json_array_append_new(
        opened, json_pack("{sO sI}", "address", address, "granule", (json_int_t)link->granule));
    return true;
}

bool session_open(struct session *session, json_t *request, json_t *reply, struct err *err)
{
    const json_t *ends = json_object_get(request, "links");
    enum key culprit;
    if (session->request)
        return fail(err, "the previous round is still open");
    if (!test_parse(&session->test, json_object_get(request, "settings"), &culprit, err))
        return false;
    session->request = json_incref(request);
    session->test.threads = (uint64_t)MAX(get_int(request, "threads"), 1);
    session->backend = backends[session->test.transport];
    if (session->backend->choose)
        session->backend = session->backend->choose(&session->test);
    session->seed = (uint64_t)get_int(request, "seed");
    session->links = xcalloc(json_array_size(ends), sizeof(struct link *));
    session->errs = xcalloc(json_array_size(ends), sizeof *session->errs);

    json_t *opened = json_array();
    json_object_set_new(reply, "links", opened);
    for (size_t i = 0; i < json_array_size(ends); i++)
        if (!open_link(session, json_array_get(ends, i), opened, err))
            return false;
    /* By now, even a buffer that the threads share has all been touched. */
    const struct link *last = session->count ? session->links[session->count - 1] : NULL;
    return !last || !last->buffer.base ||
           buffer_inspect(last->buffer, last->test, last->end, last->details, err);
}

bool session_connect(struct session *session, json_t *request, json_t *reply, struct err *err)
{
    const json_t *addresses = json_object_get(request, "links");
    for (size_t i = 0; i < session->count && session->backend->connect; i++)
        if (!session->backend->connect(session->links[i], json_array_get(addresses, i)))
            return link_failed(session->links[i], err);
    session->lingering = true;
    return true;
}

void session_idle(struct session *session)
{
    for (size_t i = 0; i < session->count && session->backend->idle; i++)
        session->backend->idle(session->links[i]);
}

bool session_rest(struct session *session, json_t *request, json_t *reply, struct err *err)
{
    session->lingering = false;
    return true;
}

bool session_close(struct session *session, json_t *request, json_t *reply, struct err *err)
{
    json_t *details = json_array();
    json_object_set_new(reply, "links", details);
    for (size_t i = session->count; i-- > 0;) {
        if (session->backend->close)
            session->backend->close(session->links[i]);
        json_array_insert_new(details, 0, session->links[i]->details);
        free(session->links[i]);
    }
    free(session->links);
    free(session->errs);
    json_decref(session->request);
    *session = (struct session){0};
    return true;
}
