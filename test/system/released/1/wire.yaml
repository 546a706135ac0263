version: 1
defaults: {transport: tcp, metric: bandwidth, wait: sleep, duration: 2ms, budget: 1s}
tests:
  - {name: bw}
  - {name: both ways, bidirectional: true}
