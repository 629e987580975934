repo:
  namespace: hipshim_trial
  api: v2.0
