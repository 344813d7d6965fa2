schema_version: 1
id: cafe
generated_at: '2026-12-31T05:13:03.430493+00:00'
source:
  contract: ''
  target: ''
  target_type: mcp
coverage:
  tools: {}
  untested_tools: []
  ui_resources_covered: []
  gaps: []
notes: []
suites:
  smoke:
    cases: 0
    approved: 0
  semantic:
    cases: 0
    approved: 0
  edge:
    cases: 0
    approved: 0
  error-recovery:
    cases: 0
    approved: 0
  apps:
    cases: 0
    approved: 0
  security:
    cases: 0
    approved: 0
  host-compat:
    cases: 0
    approved: 0
  regression:
    cases: 1
    approved: 1
cases:
- id: regression-get-total-internal-error
  suite: regression
  kind: protocol
  title: get_total shows no internal_error
  reason: pinned:a-round
  tools:
  - create_tab
  - add_drink
  - get_total
  status: approved
  execution:
    type: sequence
    steps:
    - tool: create_tab
      expect: success
      save:
        tab-id: /result
    - tool: add_drink
      arguments:
        tab_id: '{{tab-id}}'
        drink: water
      expect: success
    - tool: get_total
      arguments:
        tab_id: '{{tab-id}}'
      expect: answer
