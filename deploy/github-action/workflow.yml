# For .github/workflows/ in your server's repository. Set the variable GHOSTLAB_REPOSITORY to OWNER/NAME of this one.
name: MCP server
on: [push, pull_request]
permissions:
  actions: read  # upload-sarif needs it in a private repository.
  contents: read
  security-events: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.GHOSTLAB_REPOSITORY }}
          path: .ghostlab-platform
      - run: python3 -m venv .venv && .venv/bin/pip install .
      - uses: ./.ghostlab-platform/deploy/github-action
        with:
          # Every tool must work once. Waive those that cannot here, with the flags that the report ends with.
          arguments: --waive 'send_*' -- .venv/bin/my-server
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('ghostlab-report/ghostlab.sarif') != '' }}
        with:
          sarif_file: ghostlab-report/ghostlab.sarif
