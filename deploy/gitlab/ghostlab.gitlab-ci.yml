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
check the server:
  extends: .ghostlab
  script:
    - pip install .
    - ghostlab check --sandbox local --junit ghostlab-report/junit.xml -- my-server

# With GHOSTLAB_GATEWAY and a masked GHOSTLAB_TOKEN, the job's plan runs on the team's lab.
test on the lab:
  extends: .ghostlab
  rules:
    - if: $GHOSTLAB_GATEWAY
  script:
    - ghostlab discover --strict
    - ghostlab test --strict --junit ghostlab-report/junit.xml
