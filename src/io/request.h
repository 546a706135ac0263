/* How a work group that cannot make system calls gets at files: it posts a request in its slot, and
 * a host thread serves it. The group's side is written once, here, for a GPU's thread block and for
 * a CPU's thread. Whoever includes this first defines GROUP_FUNCTION and:
 *
 *   group_leads()               true for one member of the group
 *   group_fence()               all members meet, and see each other's and the host's writes
 *   group_signal(word, value)   stores after all earlier writes
 *   group_await(word, value)    waits for the host to store that
 *   group_copy(to, from, size)  by all members together */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum request_kind { REQUEST_OPEN, REQUEST_MOVE, REQUEST_CLOSE };

/* A request is waiting while `posted` differs from `served`. */
struct file_request {
    uint32_t posted, served;
    uint32_t kind, file;
    char padding[112]; /* so that no two slots share a cache line */
};

/* Addresses are as the groups see them. A host that fails still serves every request, so the groups
 * need no way out. */
struct workload {
    struct file_request *slots; /* one for each group, like the next; the host reaches both */
    char *staging;
    char *data; /* every file's, in the groups' own memory */
    size_t size, pitch;
    uint32_t files, groups, writing;
};

static inline GROUP_FUNCTION void group_ask(struct file_request *slot, enum request_kind kind,
                                            uint32_t file)
{
    group_fence();
    if (group_leads()) {
        const uint32_t number = slot->posted + 1;
        slot->kind = kind;
        slot->file = file;
        group_signal(&slot->posted, number);
        group_await(&slot->served, number);
    }
    group_fence();
}

static inline GROUP_FUNCTION void group_work(const struct workload *work, uint32_t group)
{
    struct file_request *slot = &work->slots[group];
    char *staging = work->staging + group * work->pitch;
    for (uint32_t file = group; file < work->files; file += work->groups) {
        char *data = work->data + file * work->pitch;
        group_ask(slot, REQUEST_OPEN, file);
        if (work->writing)
            group_copy(staging, data, work->size);
        group_ask(slot, REQUEST_MOVE, file);
        if (!work->writing)
            group_copy(data, staging, work->size);
        group_ask(slot, REQUEST_CLOSE, file);
    }
}
