summary: Cooks at home
dimensions:
  units: Metric
  patience: High
  household: Couple
