# A smoke test only: a 400 Gb/s link at 0.3% of its rate passes, and a lean loop over shared memory
# can fail for being too fast.
version: 1
source: the limits and exemptions of UCX's own test suite (test/gtest/uct/test_uct_perf.cc)
limits:
  - transport: uct
    limits:
      - {name: am latency,           min: 0.01 us,   max: 2.5 us}
      - {name: am rate,              min: 0.8 Mpps,  max: 80 Mpps}
      - {name: am rate64,            min: 0.8 Mpps,  max: 80 Mpps}
      - {name: am bcopy latency,     min: 0.01 us,   max: 2.5 us}
      - {name: am bcopy bw,          min: 620 MiB/s, max: 15000 MiB/s}
      - {name: am zcopy bw,          min: 600 MiB/s, max: 15000 MiB/s}
      - {name: put latency,          min: 0.01 us,   max: 1.5 us}
      - {name: put rate,             min: 0.8 Mpps,  max: 80 Mpps}
      - {name: put bcopy bw,         min: 620 MiB/s, max: 50000 MiB/s}
      - {name: put zcopy bw,         min: 620 MiB/s, max: 50000 MiB/s}
      - {name: get latency,          min: 0.01 us,   max: 3.5 us}
      - {name: atomic add latency,   min: 0.01 us,   max: 3.5 us}
      - {name: atomic add rate,      min: 0.5 Mpps,  max: 50 Mpps}
      - {name: atomic fadd latency,  min: 0.01 us,   max: 3.5 us}
      - {name: atomic cswap latency, min: 0.01 us,   max: 3.5 us}
      - {name: atomic swap latency,  min: 0.01 us,   max: 3.5 us}
      - {name: am iov bw,            min: 600 MiB/s, max: 15000 MiB/s}

      - {tl: [tcp, cm, ugni_udt], judge: false}
      # Sandy Bridge, when a CPU in use is not local to the device.
      - {cpu: ["*(family 6 model 42)", "*(family 6 model 45)"], local: false, judge: false}

  - name: ["am *", "put *", get latency, "atomic *"]
    transport: uct
    limits:
      - {scale: 5}
      - {arch: aarch64, scale: 15}
