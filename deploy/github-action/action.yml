name: Ghostlab check
description: Checks an MCP server, and writes the verdict to the job's summary.
inputs:
  arguments:
    description: What follows `ghostlab check`, such as `--waive 'send_*' -- python server.py`. Quotes work as in a shell; nothing is expanded.
    required: true
  report-dir:
    description: Where junit.xml and ghostlab.sarif go.
    default: ghostlab-report
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -y -qq bubblewrap
        # Ubuntu 24.04 keeps the user namespaces that bubblewrap needs from unprivileged users.
        sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0
        python3 -m venv "$RUNNER_TEMP/ghostlab"
        "$RUNNER_TEMP/ghostlab/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../.."
    - shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        REPORT_DIR: ${{ inputs.report-dir }}
      run: |
        printf '%s' "$ARGUMENTS" | xargs -r printf '%s\0' > "$RUNNER_TEMP/ghostlab-arguments"
        mapfile -d '' arguments < "$RUNNER_TEMP/ghostlab-arguments"
        "$RUNNER_TEMP/ghostlab/bin/ghostlab" check --summary "$GITHUB_STEP_SUMMARY" \
          --junit "$REPORT_DIR/junit.xml" --sarif "$REPORT_DIR/ghostlab.sarif" "${arguments[@]}"
