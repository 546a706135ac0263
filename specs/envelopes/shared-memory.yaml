# Ranks on one host. Each limit on the slow side lies about three times beyond the slowest of our
# machines, so that a busy virtual machine passes and a tenfold slowdown fails. Each limit on the fast
# side is beyond any CPU, and catches a loop that did no work. For a tighter gate, use `perftest calibrate`.
version: 1
source: measured on 2-vCPU virtual machines (Intel Xeon with UCX 1.13; AMD EPYC with 1.13 and 1.22), with slack
limits:
  - transport: uct
    tl: [posix, sysv, xpmem]
    wait: poll
    limits:
      - {name: [am latency, am bcopy latency],      size: 8,    min: 5 ns,     max: 1.6 us}
      - {name: [put latency, atomic add latency],   size: 8,    min: 5 ns,     max: 900 ns}
      - {name: "atomic [fcs]* latency",             size: 8,    min: 0.5 ns,   max: 50 ns}
      - {name: [am rate, am rate64],                size: 8..64, min: 1.3 Mpps, max: 2 Gpps}
      - {name: put rate,                            size: 8,    min: 50 Mpps,  max: 3 Gpps}
      - {name: atomic add rate,                     size: 8,    min: 25 Mpps,  max: 2 Gpps}
      - {name: am bcopy bw,                         size: 1000, min: 1 GB/s,   max: 1 TB/s}
      - {name: put bcopy bw,                        size: 2048, min: 20 GB/s,  max: 2 TB/s}

  - transport: uct
    tl: [cma, knem]
    limits:
      - {name: put zcopy bw, size: 2048, min: 350 MB/s, max: 1 TB/s}
      - {name: get latency,  size: 8..128, min: 5 ns,     max: 6 us}

  - transport: ucp
    device: "memory*"
    limits:
      - {name: [tag latency, tag wildcard latency, tag unexpected latency, ucp am latency, stream latency],
         size: 0..8, min: 5 ns, max: 2 us}
      - {name: tag latency,          size: 4KiB,  max: 7 us}
      - {name: tag latency,          size: 64KiB, max: 50 us}
      - {name: tag sync latency,     size: 8,     max: 3 us}
      - {name: tag sleeping latency, size: 8,     max: 50 us}
      - {name: tag p99 latency,      size: 8,     max: 4 us}
      - {name: ucp put latency,      size: 8,     max: 900 ns}
      - {name: [ucp fadd latency, ucp swap latency, ucp cswap latency], size: 8, max: 150 ns}
      # A small get is far slower in UCX 1.22 than in 1.13.
      - {name: ucp get latency,      size: 8,     max: 3 us}
      - {name: tag rate,             size: 8,     min: 1.5 Mpps}
      - {name: ucp put rate,         size: 8,     min: 16 Mpps}
      - {name: ucp add rate,         size: 8,     min: 7 Mpps}
      - {name: ["tag*bw", ucp am bw, stream bw], size: 4KiB..32KiB, min: 1.1 GB/s}
      - {name: ["tag*bw", ucp am bw, stream bw], size: 64KiB..4MiB, min: 1.8 GB/s}
      - {name: ucp put bw,                       size: 4KiB,        min: 10 GB/s}
      - {name: ucp get bw,                       size: 4KiB,        min: 1.2 GB/s}
      - {name: [ucp put bw, ucp get bw],         size: 1MiB,        min: 3 GB/s}

  - transport: "null"
    source: the harness should cost at most 1 ns a message; this allows for a slow or busy core
    limits:
      - {name: null rate,    min: 300 Mpps, max: 20 Gpps}
      - {name: null latency, max: 3 ns}
