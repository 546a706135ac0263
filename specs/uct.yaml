# The table of UCX's own UCT performance tests, under the same names.
version: 1
defaults: {transport: uct, layout: short, size: 8, window: 1}
tests:
  - {name: am latency,           op: am,    pattern: pingpong, metric: latency}
  - {name: am rate,              op: am,    pattern: stream,   metric: rate}
  - {name: am rate64,            op: am,    pattern: stream,   metric: rate,      size: 64}
  - {name: am bcopy latency,     op: am,    pattern: pingpong, metric: latency,   layout: bcopy}
  - {name: am bcopy bw,          op: am,    pattern: stream,   metric: bandwidth, layout: bcopy, size: 1000}
  - {name: am zcopy bw,          op: am,    pattern: stream,   metric: bandwidth, layout: zcopy, size: 1000, window: 32}
  - {name: put latency,          op: put,   pattern: pingpong, metric: latency}
  - {name: put rate,             op: put,   pattern: stream,   metric: rate}
  - {name: put bcopy bw,         op: put,   pattern: stream,   metric: bandwidth, layout: bcopy, size: 2048}
  - {name: put zcopy bw,         op: put,   pattern: stream,   metric: bandwidth, layout: zcopy, size: 2048, window: 32}
  # Mellanox adapters take a zcopy get only above 64 bytes.
  - {name: get latency,          op: get,   pattern: stream,   metric: latency,   layout: zcopy, size: 128}
  - {name: atomic add latency,   op: add,   pattern: pingpong, metric: latency}
  - {name: atomic add rate,      op: add,   pattern: stream,   metric: rate}
  - {name: atomic fadd latency,  op: fadd,  pattern: stream,   metric: latency}
  - {name: atomic cswap latency, op: cswap, pattern: stream,   metric: latency}
  - {name: atomic swap latency,  op: swap,  pattern: stream,   metric: latency}
  - {name: am iov bw,            op: am,    pattern: stream,   metric: bandwidth, layout: zcopy, size: 1024, window: 32,
     iov: [256, 256, 512], stride: 8192}
