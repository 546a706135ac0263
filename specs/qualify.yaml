# For accepting a cluster: every RDMA port, every interface, and each host's memory and scratch space.
#   mpirun --map-by node --bind-to none perftest run qualify --link-rate 200Gb/s
version: 1
pairs: cover
envelope: network
tests:
  - {name: rdma latency, transport: uct, tl: rdma, op: put, layout: short, pattern: pingpong, size: 8}
  - {name: rdma bw,      transport: uct, tl: rdma, op: put, layout: zcopy, pattern: stream,   size: 1MiB}
  - {name: tcp sleeping latency, transport: tcp, pattern: pingpong, size: 8, wait: sleep, duration: 20ms}
  - {name: tcp bw,               transport: tcp, pattern: stream,   size: 256KiB}
  - {name: sum all threads, transport: memory, op: sum,   threads: all}
  - {name: cold read,       transport: file,   op: read,  cache: cold}
  - {name: cold write,      transport: file,   op: write, cache: cold, sync: true}
