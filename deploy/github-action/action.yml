name: Ghostlab check
description: Installs `ghostlab` for the job's later steps. With arguments, it checks a server or a skill, and writes the verdict to the job's summary.
inputs:
  arguments:
    description: What follows `ghostlab check`, such as `--waive 'send_*' -- python server.py`. Quotes work as in a shell; nothing is expanded.
    default: ""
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
        # Only the command goes on PATH, so that `python` and `pip` stay the job's own.
        mkdir -p "$RUNNER_TEMP/ghostlab-command"
        ln -sf "$RUNNER_TEMP/ghostlab/bin/ghostlab" "$RUNNER_TEMP/ghostlab-command/"
        echo "$RUNNER_TEMP/ghostlab-command" >> "$GITHUB_PATH"
    - if: inputs.arguments != ''
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        REPORT_DIR: ${{ inputs.report-dir }}
      run: |
        printf '%s' "$ARGUMENTS" | xargs -r printf '%s\0' > "$RUNNER_TEMP/ghostlab-arguments"
        mapfile -d '' arguments < "$RUNNER_TEMP/ghostlab-arguments"
        "$RUNNER_TEMP/ghostlab/bin/ghostlab" check --summary "$GITHUB_STEP_SUMMARY" \
          --junit "$REPORT_DIR/junit.xml" --sarif "$REPORT_DIR/ghostlab.sarif" "${arguments[@]}"
