/* What the UCT and UCP back ends share: finding devices, and reporting UCX's failures. */
#pragma once

#include "loop/backend.h"

#include <uct/api/uct.h>

/* An open memory domain, with one of its transports and devices. */
struct ucx_resource {
    uct_component_h component;
    const char *domain; /* its name; valid only while devices are being listed */
    uct_md_h md;
    uct_tl_resource_desc_t desc;
};

/* Lists every transport and device that can reach another process. Opens no interface, so nothing
 * listens on a network that the run will not use. */
bool ucx_discover(struct device_list *devices, struct err *err);

/* Opens the domain of a discovered device. The caller closes `resource->md`. */
bool ucx_find(const struct end *end, struct ucx_resource *resource, struct err *err);

/* True for UCS_OK. Otherwise sets "`what`: cause", with the cure where one is known. */
bool ucx_check(ucs_status_t status, const char *what, struct err *err);

/* Refuses a memory type that the row's transport and operation cannot use. */
bool ucx_check_memory(const struct link *link);

/* Blocks for an event on `fd`. A sender's events are not reliable, so it waits only briefly. */
void ucx_sleep(int fd, bool sending);

/* The version and path of the library in use. */
struct library ucx_describe(void);

/* The UCX_* variables that it reads, or none if it will not say. The caller frees the list. */
struct names ucx_variables(void);
