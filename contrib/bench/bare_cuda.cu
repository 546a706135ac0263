// bare-cuda cub|upload|download BYTES COUNT
// The library's call in a `for` loop, on the first GPU. Prints bytes a second. The sums are queued
// back to back, so theirs is the kernel's own speed, without the wait for each result.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_reduce.cuh>
#include <string>

static void must(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "bare-cuda: %s\n", cudaGetErrorString(status));
        exit(1);
    }
}

template <typename Call> static double calls_per_second(size_t count, Call call)
{
    for (size_t i = 0; i <= count / 8; i++)
        must(call());
    must(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    for (size_t i = 0; i < count; i++)
        must(call());
    must(cudaDeviceSynchronize());
    return count / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int main(int argc, char **argv)
{
    const std::string op = argc == 4 ? argv[1] : "";
    if (op != "cub" && op != "upload" && op != "download") {
        fprintf(stderr, "usage: bare-cuda cub|upload|download BYTES COUNT\n");
        return 2;
    }
    const size_t bytes = strtoull(argv[2], nullptr, 10), count = strtoull(argv[3], nullptr, 10);
    const size_t floats = bytes / sizeof(float);
    float *host, *device, *sum;
    void *scratch;
    size_t scratch_bytes = 0;
    must(cudaMallocHost(&host, bytes));
    must(cudaMalloc(&device, bytes));
    must(cudaMalloc(&sum, sizeof *sum));
    must(cub::DeviceReduce::Sum(nullptr, scratch_bytes, device, sum, floats));
    must(cudaMalloc(&scratch, scratch_bytes));
    for (size_t i = 0; i < floats; i++)
        host[i] = float(i * 2654435761U & 0xffffff) / 0x1000000;
    must(cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice));

    const bool summing = op == "cub", uploading = op == "upload";
    const double rate = calls_per_second(count, [&] {
        return summing     ? cub::DeviceReduce::Sum(scratch, scratch_bytes, device, sum, floats)
               : uploading ? cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice)
                           : cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost);
    });
    printf("%.6g\n", rate * bytes);
}
