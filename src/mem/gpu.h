/* What the gpu transport asks of CUDA or OpenCL. A message is one sum or one copy, waited for. */
#pragma once

#include "loop/backend.h"

struct gpu_link {
    struct link link;
    const struct gpu_api *api;
    void *state; /* the API's own */
    char *host;  /* the array's side on the host, which the API has pinned */
    enum kernel kernel;
    double result, exact;
};

struct gpu_api {
    /* Appends its devices, or one that says why they are "absent". */
    void (*discover)(struct device_list *devices);
    enum kernel first_kernel, last_kernel, best_kernel;

    /* Makes an array of the link's size on the end's device, and `host`. Each sets `link.err` on
     * failure. */
    bool (*open)(struct gpu_link *gpu);
    bool (*copy)(struct gpu_link *gpu, bool upload);
    bool (*sum)(struct gpu_link *gpu);
    void (*close)(struct gpu_link *gpu);
};

extern const struct gpu_api cuda_gpu, opencl_gpu;

/* No GPU kernel passes a term through more roundings than this, besides its share of a strided loop
 * of at least so many work items. */
#define GPU_TREE_ADDITIONS 64
#define GPU_ITEMS_MIN 4096
