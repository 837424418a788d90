# Credits a second.
core_second:
  default: 1
  genoa: 1.5
gpu_second: {default: 10, h100: 2.5e-5}
