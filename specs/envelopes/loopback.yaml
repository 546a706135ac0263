# TCP within one host. Between hosts, TCP has no general limits: give the rows your own, or use
# `min: 90% link` with --link-rate.
version: 1
source: measured on 2-vCPU virtual machines (Intel Xeon with UCX 1.13; AMD EPYC with 1.13 and 1.22), with slack
limits:
  - transport: tcp
    same_host: true
    limits:
      - {name: tcp latency, wait: poll, size: 8..512, min: 200 ns, max: 20 us}
      - {name: tcp latency, wait: poll, size: 8KiB,   max: 30 us}
      - {name: tcp latency, wait: poll, size: 64KiB,  max: 100 us}
      - {name: tcp sleeping latency, size: 8,           max: 80 us}
      - {name: tcp p99 latency,      size: 8,           max: 50 us}
      - {name: tcp rate,             size: 64,          min: 250 kpps}
      - {name: tcp bw,               size: 4KiB..32KiB,  min: 400 MB/s}
      - {name: tcp bw,               size: 64KiB..4MiB,  min: 1.7 GB/s, max: 1 TB/s}
      - {name: "tcp * bw",           size: 1MiB,         min: 500 MB/s}

  - transport: uct
    tl: tcp
    same_host: true
    wait: poll
    limits:
      - {name: [am latency, am bcopy latency],          size: 8,          min: 200 ns, max: 25 us}
      - {name: [am rate, am rate64],                    size: 8..64,      min: 40 kpps}
      - {name: [am bcopy bw, am zcopy bw, am iov bw],   size: 1000..1024, min: 40 MB/s}
      - {name: put zcopy bw,                            size: 2048,       min: 40 MB/s}

  - transport: ucp
    tl: tcp
    same_host: true
    limits:
      - {name: [tag latency, tag wildcard latency, tag unexpected latency, ucp am latency, stream latency],
         size: 0..4KiB, max: 30 us}
      - {name: tag latency,          size: 64KiB, max: 220 us}
      - {name: [tag sync latency, tag p99 latency, "ucp [pgfsc]* latency"], size: 8, max: 60 us}
      - {name: tag sleeping latency, size: 8, max: 100 us}
      - {name: [tag rate, ucp put rate, ucp add rate], size: 8, min: 30 kpps}
      - {name: ["tag*bw", "ucp * bw", stream bw], size: 4KiB..8KiB,    min: 100 MB/s}
      - {name: ["tag*bw", "ucp * bw", stream bw], size: 16KiB..128KiB, min: 200 MB/s}
      - {name: ["tag*bw", ucp am bw, stream bw],  size: 256KiB..4MiB,  min: 280 MB/s}
      - {name: [ucp put bw, ucp get bw],          size: 1MiB,          min: 220 MB/s}
