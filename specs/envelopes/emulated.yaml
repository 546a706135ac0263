version: 1
source: RDMA in software measures the host's kernel, not a fabric
limits:
  - {device: ["rxe*", "siw*"], judge: false}
