# Floors that catch a broken path. A slow node shows against its fleet, or against limits from
# `perftest calibrate`.
version: 1
limits:
  - transport: memory
    source: about a tenth of what we measure on a 2-vCPU AMD EPYC virtual machine
    limits:
      - {name: ["sum*", "memory *", numa bandwidth], size: 64MiB..1TiB, min: 2 GB/s, max: 20 TB/s}
      - {name: ["sum serial *", sum kahan],          size: 64MiB..1TiB, min: 150 MB/s, max: 100 GB/s}
      - {name: [cache latency, memory latency],      size: 16KiB, min: 0.1 ns, max: 10 ns}
      - {name: [memory latency, numa latency],       size: 64MiB..1TiB, min: 5 ns, max: 1.5 us}

  - transport: gpu
    source: >-
      floors meant for the smallest GPU, or OpenCL on a CPU, and ceilings that catch a clock that did
      not wait for the device; not measured on a GPU
    limits:
      - {name: "gpu sum *",                  size: 1GiB,  min: 5 GB/s,   max: 50 TB/s}
      - {name: [gpu upload, gpu download],   size: 64MiB, min: 500 MB/s, max: 5 TB/s}
      - {name: "opencl sum *",               size: 1GiB,  min: 20 MB/s,  max: 50 TB/s}

  - transport: ucp
    source: meant to pass buffers that are staged through the host and sent over TCP; not measured on a GPU
    limits:
      - {name: gpu tag latency, size: 8,    max: 1 ms}
      - {name: gpu tag bw,      size: 4MiB, min: 50 MB/s}
