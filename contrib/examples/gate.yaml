# A gate for UCX changes: one row for each of its main protocols. Few rows keep it quick and sharp.
version: 1
defaults: {transport: ucp, tl: auto}
tests:
  - {name: tag latency, op: tag, size: 8,             metric: latency}
  - {name: tag bw,      op: tag, size: [64KiB, 1MiB], metric: bandwidth}
  - {name: put rate,    op: put, size: 8,             metric: rate}
