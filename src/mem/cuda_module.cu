// perftest-cuda.so. The sums return their result to the host, so that all are timed alike.
#include "mem/cuda_module.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cub/device/device_reduce.cuh>
#include <numeric>
#include <thrust/reduce.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/system_error.h>

namespace
{
constexpr int SUM_THREADS = 512;
constexpr int SUM_BLOCKS_MAX = 2048;
constexpr int WARP = 32;
constexpr int GROUP_ITEMS = 64;
// CUB's scratch memory starts with the sum. What follows must stay aligned.
constexpr size_t SCRATCH_HEAD = 256;

const char *why(cudaError_t status)
{
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

__device__ float warp_sum(float value)
{
    for (int width = WARP / 2; width > 0; width /= 2)
        value += __shfl_down_sync(0xffffffff, value, width);
    return value;
}

// Each thread keeps four 16-byte loads in flight, and each block leaves one partial sum. The array
// is aligned as cudaMalloc() left it.
__global__ void __launch_bounds__(SUM_THREADS)
    sum_kernel(const float *__restrict__ array, size_t count, float *partials)
{
    __shared__ float warps[SUM_THREADS / WARP];
    const float4 *quads = reinterpret_cast<const float4 *>(array);
    const size_t me = size_t(blockIdx.x) * blockDim.x + threadIdx.x,
                 stride = size_t(gridDim.x) * blockDim.x;
    float sum = me < count % 4 ? array[count - 1 - me] : 0;
#pragma unroll 4
    for (size_t i = me; i < count / 4; i += stride) {
        const float4 quad = quads[i];
        sum += (quad.x + quad.y) + (quad.z + quad.w);
    }
    sum = warp_sum(sum);
    if (threadIdx.x % WARP == 0)
        warps[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (threadIdx.x < WARP) {
        sum = warp_sum(threadIdx.x < SUM_THREADS / WARP ? warps[threadIdx.x] : 0);
        if (threadIdx.x == 0)
            partials[blockIdx.x] = sum;
    }
}

// As many blocks as the GPU runs at once. Any more would run afterwards, on a GPU that is part
// idle.
const char *sum_by_warps(const float *array, size_t count, void **scratch, double *sum)
{
    float partials[SUM_BLOCKS_MAX];
    int device = 0, processors = 0, threads = 0;
    cudaError_t status = *scratch ? cudaSuccess : cudaMalloc(scratch, sizeof partials);
    if (status || (status = cudaGetDevice(&device)) ||
        (status = cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device)) ||
        (status = cudaDeviceGetAttribute(&threads, cudaDevAttrMaxThreadsPerMultiProcessor, device)))
        return why(status);
    const int blocks = std::min(threads / SUM_THREADS * processors, SUM_BLOCKS_MAX);
    sum_kernel<<<blocks, SUM_THREADS>>>(array, count, static_cast<float *>(*scratch));
    if ((status = cudaGetLastError()) ||
        (status = cudaMemcpy(partials, *scratch, blocks * sizeof(float), cudaMemcpyDeviceToHost)))
        return why(status);
    *sum = std::accumulate(partials, partials + blocks, 0.0);
    return nullptr;
}

const char *sum_by_cub(const float *array, size_t count, void **scratch, double *sum)
{
    size_t bytes = 0;
    float result = 0;
    cudaError_t status = cub::DeviceReduce::Sum(nullptr, bytes, array, &result, count);
    if (status || (!*scratch && (status = cudaMalloc(scratch, SCRATCH_HEAD + bytes))) ||
        (status = cub::DeviceReduce::Sum(static_cast<char *>(*scratch) + SCRATCH_HEAD, bytes, array,
                                         static_cast<float *>(*scratch), count)))
        return why(status);
    status = cudaMemcpy(&result, *scratch, sizeof result, cudaMemcpyDeviceToHost);
    *sum = result;
    return why(status);
}

// Left to itself, Thrust calls cudaMalloc() and cudaFree() in every sum. It asks for one block at a
// time, whose size depends only on the count.
struct kept_scratch {
    using value_type = char;
    void **scratch;

    char *allocate(std::ptrdiff_t bytes)
    {
        if (!*scratch && cudaMalloc(scratch, bytes))
            throw std::bad_alloc();
        return static_cast<char *>(*scratch);
    }

    void deallocate(char *, size_t)
    {
    }
};

const char *sum_by_thrust(const float *array, size_t count, void **scratch, double *sum)
{
    kept_scratch allocator = {scratch};
    try {
        *sum = thrust::reduce(thrust::cuda::par(allocator), array, array + count, 0.0F);
        return nullptr;
    } catch (const thrust::system_error &error) {
        return why(cudaError_t(error.code().value()));
    } catch (const std::bad_alloc &) {
        return why(cudaErrorMemoryAllocation);
    }
}

const char *sum(cuda_sum kind, const float *array, size_t count, void **scratch, double *result)
{
    return (kind == CUDA_SUM_WARP  ? sum_by_warps
            : kind == CUDA_SUM_CUB ? sum_by_cub
                                   : sum_by_thrust)(array, count, scratch, result);
}

// What io/request.h needs of a work group.
#define GROUP_FUNCTION __device__

__device__ bool group_leads()
{
    return threadIdx.x == 0;
}

__device__ void group_fence()
{
    __threadfence_system();
    __syncthreads();
}

__device__ void group_signal(uint32_t *word, uint32_t value)
{
    __threadfence_system();
    *static_cast<volatile uint32_t *>(word) = value;
}

__device__ void group_await(const uint32_t *word, uint32_t value)
{
    while (*static_cast<const volatile uint32_t *>(word) != value) {
#if __CUDA_ARCH__ >= 700
        __nanosleep(500);
#endif
    }
}

// The host rewrites the staging memory behind the GPU's caches, so loads must not use them.
__device__ void group_copy(char *to, const char *from, size_t bytes)
{
    const size_t quads =
        (uintptr_t(to) | uintptr_t(from)) % sizeof(uint4) ? 0 : bytes / sizeof(uint4);
    for (size_t i = threadIdx.x; i < quads; i += blockDim.x)
        reinterpret_cast<uint4 *>(to)[i] = __ldcv(reinterpret_cast<const uint4 *>(from) + i);
    for (size_t i = quads * sizeof(uint4) + threadIdx.x; i < bytes; i += blockDim.x)
        to[i] = __ldcv(from + i);
}
} // namespace

#include "io/request.h"

namespace
{
__global__ void groups_kernel(workload work)
{
    group_work(&work, blockIdx.x);
}

const char *run_groups(const workload *work)
{
    groups_kernel<<<work->groups, GROUP_ITEMS>>>(*work);
    const cudaError_t status = cudaGetLastError();
    return why(status ? status : cudaDeviceSynchronize());
}

const char *describe(int device, char model[256], char bus[32])
{
    cudaDeviceProp properties = {};
    const cudaError_t status = cudaGetDeviceProperties(&properties, device);
    snprintf(model, 256, "%s", properties.name);
    return why(status ? status : cudaDeviceGetPCIBusId(bus, 32, device));
}

const char *pin(void *host, size_t bytes, void **mapped)
{
    const cudaError_t status = cudaHostRegister(host, bytes, cudaHostRegisterMapped);
    return why(status ? status : cudaHostGetDevicePointer(mapped, host, 0));
}

// From memory that is not pinned, cudaMemcpy() may return before the data has arrived.
const char *copy(void *to, const void *from, size_t bytes)
{
    const cudaError_t status = cudaMemcpy(to, from, bytes, cudaMemcpyDefault);
    return why(status ? status : cudaStreamSynchronize(nullptr));
}
} // namespace

extern "C" const cuda_module CUDA_MODULE_SYMBOL = {
    [](int *devices) { return why(cudaGetDeviceCount(devices)); },
    describe,
    [](int device) { return why(cudaSetDevice(device)); },
    [](void **memory, size_t bytes) { return why(cudaMalloc(memory, bytes)); },
    [](void *memory) { cudaFree(memory); },
    pin,
    [](void *host) { cudaHostUnregister(host); },
    copy,
    sum,
    run_groups,
};
