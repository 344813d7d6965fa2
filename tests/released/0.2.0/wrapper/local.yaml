id: ferries
target:
  transport: stdio
  connection:
    command: python3
    args: [ferries.py]
    env:
      FERRIES_URL: http://127.0.0.1:8471
      FERRIES_TOKEN: ${FERRIES_TOKEN:-dummy-token-0001}
setup:
  commands:
    - {id: api, command: python3 api.py, background: true}
  health:
    - {type: tcp, host: 127.0.0.1, port: 8471}
