# Made by `perftest calibrate`. Use it with --envelope.
version: 1
source: calibrated from 1 run, which is too few, so the limits are guesses
limits:
  # typically 260 us; too few runs to know how it varies, so the limit is a guess at 2 times as slow
  - {name: "latency", transport: "tcp", device: "net0", metric: "p99", size: 8 B, same_host: false,
     min: 26 us, max: 519 us}
  # typically 766 MB/s; too few runs to know how it varies, so the limit is a guess at 2 times as slow
  - {name: "bw", transport: "ucp", tl: "tcp", device: "net0", metric: "bandwidth", size: 64 KiB, same_host: false,
     min: 383 MB/s, max: 7.66 GB/s}
  # typically 15.7 GB/s; too few runs to know how it varies, so the limit is a guess at 2 times as slow
  - {name: "read", transport: "file", metric: "bandwidth", size: 1 MiB, same_host: true,
     min: 7.85 GB/s, max: 157 GB/s}
