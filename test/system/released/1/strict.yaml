version: 1
limits:
  - {name: bw, min: 900 GB/s}
  - {name: both ways, min: 1 kB/s}
