# Set the CI variable GHOSTLAB_GIT_URL to this repository's address.
.ghostlab:
  image: python:3.13
  before_script:
    - python -m venv /opt/ghostlab
    - /opt/ghostlab/bin/pip install --quiet "git+$GHOSTLAB_GIT_URL"
    - export PATH="$PATH:/opt/ghostlab/bin"
  artifacts:
    when: always
    paths: [ghostlab-report]
    reports:
      junit: ghostlab-report/junit.xml

# The job's container is the sandbox: most runners do not allow the user namespaces that bubblewrap needs.
# The lab cannot know that, so it calls unasked only the tools that declare `readOnlyHint: true`. Every tool must work
# once: name the others with --allow-tool if this job can reach nothing real through them, and waive the rest.
check the server:
  extends: .ghostlab
  script:
    - pip install .
    - ghostlab check --sandbox local --waive 'send_*' --junit ghostlab-report/junit.xml -- my-server

# With GHOSTLAB_GATEWAY and a masked GHOSTLAB_TOKEN, the job's plan runs on the team's lab.
# Its waivers go under `review.waived_tools` in the spec.
test on the lab:
  extends: .ghostlab
  rules:
    - if: $GHOSTLAB_GATEWAY
  script:
    - ghostlab discover --strict
    - ghostlab test --strict --junit ghostlab-report/junit.xml
