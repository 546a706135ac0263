# Files: each engine, the order and grouping of blocks, many files, and syncs. No file is over 256 MiB.
version: 1
defaults: {transport: file, size: 1MiB, metric: bandwidth}
tests:
  - {name: cached read,            op: read,  engine: pread,  cache: cached}
  - {name: cold read,              op: read,  engine: pread,  cache: cold}
  - {name: cached write,           op: write, engine: pwrite, cache: cached}
  - {name: cold write,             op: write, engine: pwrite, cache: cold, sync: true}

  # Several threads on one descriptor, and a shared mapping.
  - {name: cached threaded read,   op: read,  threads: 4, file_size: 64MiB}
  - {name: cold threaded read,     op: read,  threads: 4, file_size: 64MiB, cache: cold}
  - {name: cached threaded write,  op: write, threads: 4, file_size: 64MiB}
  - {name: cached mapped read,     op: read,  engine: mmap}
  - {name: cold mapped read,       op: read,  engine: mmap, prefetch: willneed, file_size: 64MiB, cache: cold}

  # One range of the file over many buffers: in batches, and with a call for each.
  - {name: cached scattered read,  op: read,  engine: preadv,  size: 8MiB, span: 4KiB}
  - {name: cached piecewise read,  op: read,  engine: pread,   size: 8MiB, span: 4KiB}
  - {name: cached gathered write,  op: write, engine: pwritev, size: 8MiB, span: 4KiB}

  - {name: cached random read,     op: read,  engine: pread, access: random, size: 4KiB, metric: rate}
  - {name: cached random map read, op: read,  engine: mmap,  access: random, size: 4KiB, metric: rate}
  - {name: cold uring read,        op: read,  engine: uring, direct: true, window: 32, file_size: 256MiB}
  - {name: cold uring write,       op: write, engine: uring, direct: true, window: 32, file_size: 256MiB, sync: true}
  - {name: cold random read,       op: read,  engine: uring, direct: true, window: 32, access: random, size: 4KiB, metric: rate}
  - {name: cold read p99 latency,  op: read,  direct: true, access: random, size: 4KiB, metric: p99}
  - {name: fsync latency,          op: fsync,     size: 4KiB, metric: latency}
  - {name: fdatasync latency,      op: fdatasync, size: 4KiB, metric: latency}

  # 120 files among 24 work groups: threads that call the kernel, then threads that ask others to.
  - {name: many files write,       op: write, files: 120, size: 2MiB, threads: 24}
  - {name: many files read,        op: read,  files: 120, size: 2MiB, threads: 24, verify: full}
  - {name: requested files write,  op: write, files: 120, size: 2MiB, engine: requests, groups: 24}
  - {name: requested files read,   op: read,  files: 120, size: 2MiB, engine: requests, groups: 24}
