id: time
target:
  transport: stdio
  connection:
    command: /opt/server/bin/mcp-server-time
    args: [--local-timezone, UTC]
sandbox:
  image: localhost/time-server:test
