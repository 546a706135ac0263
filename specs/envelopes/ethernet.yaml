# TCP on Ethernet of any speed; give that with --link-rate. Unlike --link-rate alone, this also holds
# the interfaces of a host that has RDMA. No sound general figure exists for TCP's latency.
version: 1
source: the pass mark of github.com/Mellanox/ngc_multinode_perf; not measured by us on real hardware
limits:
  - {transport: tcp, same_host: false, metric: bandwidth, size: 64KiB..1TiB, min: 90% link}
