id: pantry
target:
  transport: stdio
  connection:
    command: python3
    args: [/sandbox/workspace/pantry.py]
sandbox:
  uploads:
    - source: ../../conversations/pantry.py
