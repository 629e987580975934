repo:
  namespace: hipshim_hip
  api: v2.0
