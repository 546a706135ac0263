# A file system that the hosts share. Give it with --dir.
version: 1
defaults: {transport: file, size: 1MiB, metric: bandwidth}
tests:
  - {name: cold per-rank write, op: write,   share: directory, file_size: 256MiB, sync: true}
  - {name: cold per-rank read,  op: read,    share: directory, file_size: 256MiB, cache: cold}
  - {name: cold one-file write, op: write,   share: file,      file_size: 1GiB,   sync: true}
  - {name: cold one-file read,  op: read,    share: file,      file_size: 1GiB,   cache: cold}
  - {name: handoff bw,          op: handoff, pattern: stream}
  - {name: handoff latency,     op: handoff, pattern: pingpong, size: 8, metric: latency}
