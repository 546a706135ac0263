/* The gpu transport over OpenCL 1.2. */
#include "config.h"
#include "mem/gpu.h"
#include "perf/base/alloc.h"

static void add_absence(struct device_list *devices, const char *why)
{
    *PUSH(*devices) = (struct device){.tl = intern("opencl"), .absent = intern(why)};
}

#ifdef HAVE_OPENCL
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define DEVICES_MAX 64
/* For the kernels that loop: enough to fill a large GPU. */
#define LOOPING_ITEMS (1 << 18)

/* Each work group leaves one partial sum, and the host adds those. */
static const char source[] =
    "#define SUM(name) kernel void name(global const float *in, ulong n, global float *out, local "
    "float *part)\n"
    "void reduce(float sum, global float *out, local float *part) {\n"
    "    const size_t me = get_local_id(0);\n"
    "    part[me] = sum;\n"
    "    for (size_t width = get_local_size(0) / 2; width > 0; width /= 2) {\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        if (me < width) part[me] += part[me + width];\n"
    "    }\n"
    "    if (me == 0) out[get_group_id(0)] = part[0];\n"
    "}\n"
    "SUM(sum_tree) { reduce(get_global_id(0) < n ? in[get_global_id(0)] : 0, out, part); }\n"
    "SUM(sum_strided) {\n"
    "    float sum = 0;\n"
    "    for (ulong i = get_global_id(0); i < n; i += get_global_size(0)) sum += in[i];\n"
    "    reduce(sum, out, part);\n"
    "}\n"
    "SUM(sum_vector) {\n"
    "    float4 sum = (float4)(get_global_id(0) < n % 4 ? in[n - 1 - get_global_id(0)] : 0, 0, 0, "
    "0);\n"
    "    for (ulong i = get_global_id(0); i < n / 4; i += get_global_size(0)) sum += vload4(i, "
    "in);\n"
    "    reduce(sum.x + sum.y + sum.z + sum.w, out, part);\n"
    "}\n";

struct pass {
    cl_kernel kernel;
    cl_mem partials;
    size_t groups;
};

struct opencl {
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_mem array, pinned;
    struct pass passes[2], *last;
    float *sums;
};

static cl_uint list_devices(cl_device_id devices[DEVICES_MAX])
{
    cl_platform_id platforms[DEVICES_MAX];
    cl_uint platform_count = 0, count = 0;
    clGetPlatformIDs(DEVICES_MAX, platforms, &platform_count);
    for (cl_uint i = 0; i < MIN(platform_count, DEVICES_MAX) && count < DEVICES_MAX; i++) {
        cl_uint found = 0;
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, DEVICES_MAX - count, devices + count,
                       &found);
        count = MIN(count + found, DEVICES_MAX);
    }
    return count;
}

static void opencl_discover(struct device_list *devices)
{
    cl_device_id found[DEVICES_MAX];
    const cl_uint count = list_devices(found);
    for (cl_uint i = 0; i < count; i++) {
        char model[256] = "";
        clGetDeviceInfo(found[i], CL_DEVICE_NAME, sizeof model - 1, model, nullptr);
        cl_device_type type = 0;
        clGetDeviceInfo(found[i], CL_DEVICE_TYPE, sizeof type, &type, nullptr);
        *PUSH(*devices) =
            (struct device){intern_format("cl%u", i), DEVICE_GPU,
                            intern("opencl"),         .virtual = type & CL_DEVICE_TYPE_CPU,
                            .model = intern(model),   .number = i};
    }
    if (count == 0)
        add_absence(devices, "the host has no OpenCL device");
}

static bool check(const struct gpu_link *gpu, cl_int status, const char *what)
{
    return status == CL_SUCCESS || fail(gpu->link.err, "OpenCL cannot %s: error %d", what, status);
}

static bool add_pass(struct gpu_link *gpu, cl_device_id device, enum kernel kernel, cl_mem array,
                     cl_ulong count)
{
    struct opencl *cl = gpu->state;
    struct pass *pass = cl->last = cl->last ? cl->last + 1 : cl->passes;
    const size_t width = gpu->link.test->group_size;
    char name[32];
    size_t most = 0;
    cl_int status;
    snprintf(name, sizeof name, "sum_%s", kernel_names[kernel]);
    pass->kernel = clCreateKernel(cl->program, name, &status);
    if (!check(gpu, status, "find the kernel"))
        return false;
    clGetKernelWorkGroupInfo(pass->kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most,
                             nullptr);
    if (width > most)
        return fail_unable(gpu->link.err, "the device's work groups have at most %zu items", most);
    pass->groups =
        howmany(kernel == KERNEL_TREE ? count : MIN(MAX(count, 4), LOOPING_ITEMS), width);
    pass->partials = clCreateBuffer(cl->context, CL_MEM_READ_WRITE, pass->groups * sizeof(float),
                                    nullptr, &status);
    return check(gpu, status, "allocate") &&
           check(gpu, clSetKernelArg(pass->kernel, 0, sizeof(cl_mem), &array), "pass the array") &&
           check(gpu, clSetKernelArg(pass->kernel, 1, sizeof count, &count), "pass the count") &&
           check(gpu, clSetKernelArg(pass->kernel, 2, sizeof(cl_mem), &pass->partials),
                 "pass the sums") &&
           check(gpu, clSetKernelArg(pass->kernel, 3, width * sizeof(float), nullptr),
                 "get local memory");
}

/* A tree's partial sums grow with the array. The host would take longer to fetch and add them than
 * the device took to make them, so a second pass does that. */
static bool build_passes(struct gpu_link *gpu, cl_device_id device)
{
    struct opencl *cl = gpu->state;
    cl_int status;
    cl->program =
        clCreateProgramWithSource(cl->context, 1, (const char *[]){source}, nullptr, &status);
    if (!check(gpu, status, "read the kernels") ||
        !check(gpu, clBuildProgram(cl->program, 1, &device, "", nullptr, nullptr),
               "build the kernels") ||
        !add_pass(gpu, device, gpu->kernel, cl->array, gpu->link.size / sizeof(float)))
        return false;
    if (cl->last->groups * gpu->link.test->group_size > LOOPING_ITEMS &&
        !add_pass(gpu, device, KERNEL_VECTOR, cl->last->partials, cl->last->groups))
        return false;
    cl->sums = xcalloc(cl->last->groups, sizeof(float));
    return true;
}

/* OpenCL has no call that pins memory, but drivers pin what they allocate on the host. Any other
 * memory they copy twice. */
static bool allocate_host(struct gpu_link *gpu)
{
    struct opencl *cl = gpu->state;
    cl_int status;
    cl->pinned =
        clCreateBuffer(cl->context, CL_MEM_ALLOC_HOST_PTR, gpu->link.size, nullptr, &status);
    if (status == CL_SUCCESS)
        gpu->host = clEnqueueMapBuffer(cl->queue, cl->pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                       0, gpu->link.size, 0, nullptr, nullptr, &status);
    return check(gpu, status, "allocate host memory");
}

static bool opencl_open(struct gpu_link *gpu)
{
    cl_device_id devices[DEVICES_MAX];
    const int64_t number = gpu->link.end->device.number;
    cl_ulong most = 0;
    cl_int status;
    if (number < 0 || number >= list_devices(devices))
        return fail(gpu->link.err, "the OpenCL device has gone");
    clGetDeviceInfo(devices[number], CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof most, &most, nullptr);
    if (gpu->link.size > most)
        return fail_unable(gpu->link.err, "the device's arrays have at most %s",
                           format_size(most).text);
    struct opencl *cl = gpu->state = xcalloc(1, sizeof *cl);
    cl->context = clCreateContext(nullptr, 1, &devices[number], nullptr, nullptr, &status);
    if (!check(gpu, status, "open the device"))
        return false;
    cl->queue = clCreateCommandQueue(cl->context, devices[number], 0, &status);
    if (!check(gpu, status, "make a queue"))
        return false;
    cl->array = clCreateBuffer(cl->context, CL_MEM_READ_WRITE, gpu->link.size, nullptr, &status);
    return check(gpu, status, "allocate") && allocate_host(gpu) &&
           (gpu->link.test->op != OP_SUM || build_passes(gpu, devices[number]));
}

/* A blocking write may return once the data has only left the host's buffer. */
static bool opencl_copy(struct gpu_link *gpu, bool upload)
{
    struct opencl *cl = gpu->state;
    const size_t size = gpu->link.size;
    return check(gpu,
                 upload ? clEnqueueWriteBuffer(cl->queue, cl->array, CL_FALSE, 0, size, gpu->host,
                                               0, nullptr, nullptr)
                        : clEnqueueReadBuffer(cl->queue, cl->array, CL_FALSE, 0, size, gpu->host, 0,
                                              nullptr, nullptr),
                 "copy") &&
           check(gpu, clFinish(cl->queue), "finish a copy");
}

static bool opencl_sum(struct gpu_link *gpu)
{
    struct opencl *cl = gpu->state;
    const size_t width = gpu->link.test->group_size;
    for (const struct pass *pass = cl->passes; pass <= cl->last; pass++) {
        const size_t items = pass->groups * width;
        if (!check(gpu,
                   clEnqueueNDRangeKernel(cl->queue, pass->kernel, 1, nullptr, &items, &width, 0,
                                          nullptr, nullptr),
                   "start the kernel"))
            return false;
    }
    if (!check(gpu,
               clEnqueueReadBuffer(cl->queue, cl->last->partials, CL_TRUE, 0,
                                   cl->last->groups * sizeof(float), cl->sums, 0, nullptr, nullptr),
               "read the sums"))
        return false;
    double total = 0;
    for (size_t i = 0; i < cl->last->groups; i++)
        total += cl->sums[i];
    gpu->result = total;
    return true;
}

/* Releasing what was never made only returns an error. */
static void opencl_close(struct gpu_link *gpu)
{
    struct opencl *cl = gpu->state;
    if (gpu->host) {
        clEnqueueUnmapMemObject(cl->queue, cl->pinned, gpu->host, 0, nullptr, nullptr);
        clFinish(cl->queue);
    }
    for (size_t i = 0; i < COUNT_OF(cl->passes); i++) {
        clReleaseMemObject(cl->passes[i].partials);
        clReleaseKernel(cl->passes[i].kernel);
    }
    clReleaseMemObject(cl->pinned);
    clReleaseMemObject(cl->array);
    clReleaseProgram(cl->program);
    clReleaseCommandQueue(cl->queue);
    clReleaseContext(cl->context);
    free(cl->sums);
    free(cl);
}

const struct gpu_api opencl_gpu = {opencl_discover, KERNEL_TREE, KERNEL_VECTOR, KERNEL_VECTOR,
                                   opencl_open,     opencl_copy, opencl_sum,    opencl_close};
#else
static void opencl_discover(struct device_list *devices)
{
    add_absence(devices, "this build has no OpenCL");
}

const struct gpu_api opencl_gpu = {opencl_discover};
#endif
