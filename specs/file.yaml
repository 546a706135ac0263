# Sequential reads and writes of a 16 MiB scratch file.
version: 1
defaults: {transport: file, size: 1MiB, metric: bandwidth}
tests:
  - {name: cached read,  op: read,  engine: pread,  cache: cached}
  - {name: cold read,    op: read,  engine: pread,  cache: cold}
  - {name: cached write, op: write, engine: pwrite, cache: cached}
  - {name: cold write,   op: write, engine: pwrite, cache: cold, sync: true}
