# Each GPU. Rows that need a GPU, a driver or a CUDA build of UCX skip where there is none.
version: 1
# A sum's array is several times any GPU's cache.
defaults: {transport: gpu, op: sum, size: 1GiB}
tests:
  - {name: gpu sum warp,    tl: cuda, kernel: warp}
  - {name: gpu sum cub,     tl: cuda, kernel: cub}
  - {name: gpu sum thrust,  tl: cuda, kernel: thrust}
  - {name: gpu upload,      op: upload,   size: 64MiB}
  - {name: gpu download,    op: download, size: 64MiB}

  - {name: opencl sum tree 64,     tl: opencl, kernel: tree,    group_size: 64}
  - {name: opencl sum tree 256,    tl: opencl, kernel: tree,    group_size: 256}
  - {name: opencl sum strided 64,  tl: opencl, kernel: strided, group_size: 64}
  - {name: opencl sum strided 256, tl: opencl, kernel: strided, group_size: 256}
  - {name: opencl sum vector 64,   tl: opencl, kernel: vector,  group_size: 64}
  - {name: opencl sum vector 256,  tl: opencl, kernel: vector,  group_size: 256}

  - {name: gpu tag latency, transport: ucp,  memory: cuda, tl: auto, op: tag, size: 8,    metric: latency}
  - {name: gpu tag bw,      transport: ucp,  memory: cuda, tl: auto, op: tag, size: 4MiB, metric: bandwidth}
  - {name: gpu file read,   transport: file, memory: cuda, op: read,  size: 4MiB, file_size: 256MiB, direct: true}
  - {name: gpu files write, transport: file, memory: cuda, op: write, size: 2MiB, files: 120, engine: requests}
  - {name: gpu files read,  transport: file, memory: cuda, op: read,  size: 2MiB, files: 120, engine: requests}
