id: cafe
target:
  transport: stdio
  connection:
    command: [python, cafe.py]
    env:
      CAFE_FIXED: ${CAFE_FIXED:-}
review:
  gates:
    min_pass_rate: 1
