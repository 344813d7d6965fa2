id: bookshop
target:
  transport: stdio
  connection:
    command: [python3, ../reports/bookshop.py]
