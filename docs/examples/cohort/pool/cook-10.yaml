summary: Cooks at home
dimensions:
  units: Imperial
  patience: Low
  household: Alone
