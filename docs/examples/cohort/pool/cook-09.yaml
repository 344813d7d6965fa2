summary: Cooks at home
dimensions:
  units: Metric
  patience: Low
  household: Family
