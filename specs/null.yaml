# The cost of the harness: the loops, over a transport that moves nothing.
version: 1
defaults: {transport: "null"}
tests:
  - {name: null rate,    pattern: stream,   metric: rate}
  - {name: null latency, pattern: pingpong, metric: latency}
