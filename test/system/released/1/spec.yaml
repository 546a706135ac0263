version: 1
tests:
  - {name: latency, transport: tcp, metric: p99, wait: sleep, max: 1 s}
  - {name: bw,      transport: ucp, op: tag, size: 64KiB, metric: bandwidth, wait: sleep}
  - {name: read,    transport: file, op: read}
