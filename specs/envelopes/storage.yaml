# Storage differs a thousandfold from site to site, so these only catch one that barely works. For
# a real gate, use `perftest calibrate`.
version: 1
limits:
  - transport: file
    limits:
      - source: a page-cache copy; at most a tenth of what we measure on 2-vCPU virtual machines
        limits:
          - {name: "cached *read", size: 1MiB..8MiB, min: 600 MB/s, max: 10 TB/s}
          - {name: cached read,    size: 1MiB,       min: 1.2 GB/s, max: 1 TB/s}
          - {name: "cached random *read", size: 4KiB, min: 50 kpps}
      - source: a floor that any working disk or file server clears; not a measurement
        limits:
          - {name: "cached *write",                  size: 1MiB..1TiB, min: 100 MB/s, max: 1 TB/s}
          - {name: ["cold *read", "load *", gpu file read], size: 1MiB..1TiB, min: 20 MB/s}
          - {name: ["cold *write", "* files *", handoff bw], size: 1MiB..1TiB, min: 10 MB/s}
          - {name: cold read,  size: 1MiB, metric: bandwidth, min: 20 MB/s, max: 200 GB/s}
          - {name: cold write, size: 1MiB, metric: bandwidth, min: 10 MB/s, max: 200 GB/s}
          - {name: cold random read,                 min: 50 pps}
          - {name: [cold read p99 latency, "f*sync latency", handoff latency], max: 200 ms}
          - {name: "load *",                         max: 60 s}
