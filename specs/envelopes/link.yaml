# What --link-rate asks of every case between hosts, on top of its other envelopes.
version: 1
source: the pass mark of github.com/Mellanox/ngc_multinode_perf; not measured by us on real hardware
limits:
  - {same_host: false, metric: bandwidth, size: 64KiB..1TiB, transport: [uct, ucp, tcp], min: 90% link}
