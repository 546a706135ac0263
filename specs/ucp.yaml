# UCP, on each transport and device in turn. Add `--set tl=auto` for UCP's own choice.
version: 1
defaults: {transport: ucp, size: 8}
tests:
  - {name: tag latency,            op: tag,    pattern: pingpong, metric: latency, size: [0, 8, 4KiB, 64KiB]}
  - {name: tag sync latency,       op: tag,    pattern: pingpong, metric: latency, sync: true}
  - {name: tag wildcard latency,   op: tag,    pattern: pingpong, metric: latency, wildcard: true}
  - {name: tag unexpected latency, op: tag,    pattern: pingpong, metric: latency, unexpected: true}
  - {name: tag sleeping latency,   op: tag,    pattern: pingpong, metric: latency, wait: sleep}
  - {name: tag p99 latency,        op: tag,    pattern: pingpong, metric: p99}
  - {name: tag rate,               op: tag,    pattern: stream,   metric: rate}
  - {name: tag bw,                 op: tag,    pattern: stream,   metric: bandwidth, size: 4KiB..4MiB}
  - {name: tag iov bw,             op: tag,    pattern: stream,   metric: bandwidth, size: 64KiB, iov: [16KiB, 16KiB, 32KiB], stride: 64KiB}
  - {name: tag bidirectional bw,   op: tag,    pattern: stream,   metric: bandwidth, size: 1MiB, bidirectional: true}
  - {name: tag verified bw,        op: tag,    pattern: stream,   metric: bandwidth, size: 64KiB, verify: full}
  - {name: ucp am latency,         op: am,     pattern: pingpong, metric: latency}
  - {name: ucp am bw,              op: am,     pattern: stream,   metric: bandwidth, size: [4KiB, 1MiB]}
  - {name: stream latency,         op: stream, pattern: pingpong, metric: latency}
  - {name: stream bw,              op: stream, pattern: stream,   metric: bandwidth, size: [4KiB, 1MiB]}
  - {name: ucp put latency,        op: put,    pattern: pingpong, metric: latency}
  - {name: ucp put rate,           op: put,    pattern: stream,   metric: rate}
  - {name: ucp put bw,             op: put,    pattern: stream,   metric: bandwidth, size: [4KiB, 1MiB]}
  - {name: ucp get latency,        op: get,    pattern: stream,   metric: latency}
  - {name: ucp get bw,             op: get,    pattern: stream,   metric: bandwidth, size: [4KiB, 1MiB]}
  - {name: ucp add rate,           op: add,    pattern: stream,   metric: rate}
  - {name: ucp fadd latency,       op: fadd,   pattern: stream,   metric: latency}
  - {name: ucp swap latency,       op: swap,   pattern: stream,   metric: latency}
  - {name: ucp cswap latency,      op: cswap,  pattern: stream,   metric: latency}
