summary: Cooks at home
dimensions:
  units: Imperial
  patience: High
  household: Alone
