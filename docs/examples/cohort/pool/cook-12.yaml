summary: Cooks at home
dimensions:
  units: Imperial
  patience: High
  household: Family
