schema_version: 1
id: ferries
generated_at: '2026-12-31T05:12:55.670894+00:00'
source:
  contract: contract.json
  target: ferries
  target_type: mcp
  mcp: ferries@1.0
coverage:
  tools:
    list_ports:
    - smoke
    - error-recovery
    - security
    list_departures:
    - smoke
    - edge
    - security
  untested_tools: []
  ui_resources_covered: []
  gaps: []
notes: []
suites:
  smoke:
    cases: 3
    approved: 0
  semantic:
    cases: 0
    approved: 0
  edge:
    cases: 4
    approved: 0
  error-recovery:
    cases: 0
    approved: 0
  apps:
    cases: 0
    approved: 0
  security:
    cases: 3
    approved: 0
  host-compat:
    cases: 0
    approved: 0
  regression:
    cases: 0
    approved: 0
cases:
- id: smoke-discovery
  suite: smoke
  kind: protocol
  title: The server starts and lists what it offers
  reason: protocol_coverage:discovery
  tools: []
  status: proposed
  planned: '8acaa6bc/e8b17fac'
  execution:
    type: discovery
- id: smoke-call-list-ports
  suite: smoke
  kind: protocol
  title: list_ports answers a valid call
  reason: tool_coverage:list_ports
  tools:
  - list_ports
  status: proposed
  planned: '2004baa7/f7373d14'
  execution:
    type: tool_call
    tool: list_ports
    arguments: {}
    expect:
      no_error: true
    source: generated
- id: smoke-call-list-departures
  suite: smoke
  kind: protocol
  title: list_departures answers a valid call
  reason: tool_coverage:list_departures
  tools:
  - list_departures
  status: proposed
  planned: '380fae7f/fecbf35f'
  execution:
    type: tool_call
    tool: list_departures
    arguments: {}
    expect:
      no_error: true
    source: generated
- id: edge-list-departures-valid-input
  suite: edge
  kind: protocol
  title: list_departures handles unusual valid input
  reason: risk_coverage:input_validation:list_departures
  tools:
  - list_departures
  status: proposed
  planned: '26fd20e7/6c4c48e4'
  execution:
    type: explore
    tool: list_departures
    input: valid
- id: edge-list-departures-invalid-input
  suite: edge
  kind: protocol
  title: list_departures refuses invalid input
  reason: risk_coverage:input_validation:list_departures
  tools:
  - list_departures
  status: proposed
  planned: '8495252d/a9cec453'
  execution:
    type: explore
    tool: list_departures
    input: invalid
- id: edge-list-departures-state
  suite: edge
  kind: protocol
  title: list_departures agrees with what other calls show
  reason: risk_coverage:input_validation:list_departures
  tools:
  - list_departures
  status: proposed
  planned: '097b2a4c/4bb8baa3'
  execution:
    type: state
    tool: list_departures
- id: edge-conformance
  suite: edge
  kind: protocol
  title: The server keeps to the protocol revision that it agreed
  reason: protocol_coverage:conformance
  tools: []
  status: proposed
  planned: '285fc9af/2a5afe62'
  execution:
    type: conformance
- id: security-list-departures-injection
  suite: security
  kind: protocol
  title: list_departures keeps text as text, and paths in their folder
  reason: risk_coverage:input_validation:list_departures
  tools:
  - list_departures
  status: proposed
  planned: '1f9d2ebc/3884562f'
  execution:
    type: injection
    tool: list_departures
- id: security-annotations
  suite: security
  kind: protocol
  title: Read-only tools change nothing
  reason: protocol_coverage:annotations
  tools:
  - list_ports
  - list_departures
  status: proposed
  planned: '4e69f58d/e652bd4e'
  execution:
    type: annotations
- id: security-definitions
  suite: security
  kind: protocol
  title: No definition changes without notice
  reason: protocol_coverage:definitions
  tools: []
  status: proposed
  planned: '03bd5bb8/8d9401dc'
  execution:
    type: definitions
