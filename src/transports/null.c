/* A transport that moves nothing. Its time per message is the cost of the harness. */
#include "loop/solo.h"

INLINE enum posted post(struct link *link, int variant, bool echo, const struct cursor *at)
{
    /* Without this barrier the compiler would remove the loop. */
    __asm__ volatile("" : : "r"(at->index) : "memory");
    return POST_DONE;
}

SYNCHRONOUS

static bool null_open(struct link *link, json_t *address)
{
    payload_plan(&link->payload, link->test, link->size, true, 1);
    return true;
}

static bool null_run(struct link *link, struct burst *burst)
{
    return run_burst(link, burst, 0);
}

const struct backend null_backend = {
    .link_size = sizeof(struct link), .open = null_open, .run = null_run};
