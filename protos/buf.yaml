version: v2
lint:
  use:
    - STANDARD
  ignore_only:
    # A run that ends in a report has reporting's response as its own.
    RPC_REQUEST_RESPONSE_UNIQUE: [ghostlab_wire/v1/planner.proto, ghostlab_wire/v1/reporting.proto]
    RPC_RESPONSE_STANDARD_NAME: [ghostlab_wire/v1/planner.proto]
breaking:
  use:
    - FILE
