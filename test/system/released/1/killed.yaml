version: 1
defaults: {transport: "null", metric: rate, duration: 1ms, min: 1 pps}
tests:
  - {name: first}
  - {name: second, duration: 100ms}
