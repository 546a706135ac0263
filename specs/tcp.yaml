# TCP sockets.
version: 1
defaults: {transport: tcp}
tests:
  - {name: tcp latency,          pattern: pingpong, metric: latency,   size: [8, 512, 8KiB, 64KiB]}
  - {name: tcp sleeping latency, pattern: pingpong, metric: latency,   size: 8, wait: sleep}
  - {name: tcp p99 latency,      pattern: pingpong, metric: p99,       size: 8}
  - {name: tcp rate,             pattern: stream,   metric: rate,      size: 64}
  - {name: tcp bw,               pattern: stream,   metric: bandwidth, size: 4KiB..4MiB}
  - {name: tcp copying bw,       pattern: stream,   metric: bandwidth, size: 1MiB, zerocopy: false}
  - {name: tcp 4 streams bw,     pattern: stream,   metric: bandwidth, size: 1MiB, streams: 4}
  - {name: tcp bidirectional bw, pattern: stream,   metric: bandwidth, size: 1MiB, bidirectional: true}
  - {name: tcp ipv6 bw,          pattern: stream,   metric: bandwidth, size: 1MiB, family: ipv6}
  - {name: tcp verified bw,      pattern: stream,   metric: bandwidth, size: 1MiB, verify: full}
