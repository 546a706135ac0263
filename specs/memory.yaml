# Each host's memory: a sum of floats by each kernel, writes, copies and latency. Rows without a size
# take 1 GiB, or what the caches and the job's memory limit call for.
version: 1
defaults: {transport: memory, op: sum}
tests:
  - {name: sum}
  - {name: sum all threads,      threads: all}
  - {name: sum sliced,           threads: all, numa: sliced}
  - {name: sum interleaved,      threads: all, numa: interleaved}
  - {name: sum on normal pages,  pages: normal}
  - {name: sum on huge pages,    pages: huge}

  - {name: sum serial f32,       kernel: serial-f32}
  - {name: sum serial f64,       kernel: serial-f64}
  - {name: sum unrolled f32,     kernel: unrolled-f32}
  - {name: sum unrolled f64,     kernel: unrolled-f64}
  - {name: sum kahan,            kernel: kahan}
  - {name: sum sse,              kernel: sse}
  - {name: sum avx2,             kernel: avx2}
  - {name: sum avx512 streamed,  kernel: avx512-streamed}
  - {name: sum avx512 unrolled,  kernel: avx512-unrolled}
  - {name: sum avx512 interleaved,             kernel: avx512-interleaved}
  - {name: sum neon,             kernel: neon}
  - {name: sum openmp,           kernel: openmp, threads: all}

  - {name: memory write,         op: write}
  - {name: memory write all threads,           op: write, threads: all}
  - {name: memory copy,          op: copy}
  - {name: memory copy all threads,            op: copy,  threads: all}
  - {name: cache latency,        op: chase, size: 16KiB}
  - {name: memory latency,       op: chase}
  - {name: numa bandwidth,       numa: matrix, threads: all}
  - {name: numa latency,         numa: matrix, op: chase}
