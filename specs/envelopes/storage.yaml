# Storage differs a thousandfold from site to site, so these only catch one that barely works. For
# a real gate, use limits of your own.
version: 1
limits:
  - transport: file
    size: 1MiB
    limits:
      - source: a page-cache copy; a tenth of what we measure on a 2-vCPU Intel Xeon virtual machine
        limits:
          - {name: cached read, min: 1.2 GB/s, max: 1 TB/s}
      - source: a floor that any working disk or file server clears; not a measurement
        limits:
          - {name: cached write, min: 100 MB/s, max: 1 TB/s}
          - {name: cold read,    min: 20 MB/s,  max: 200 GB/s}
          - {name: cold write,   min: 10 MB/s,  max: 200 GB/s}
