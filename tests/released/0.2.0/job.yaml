id: pantry
workspace: workspace
target:
  transport: stdio
  connection: {command: python3, args: [pantry.py]}
hosts:
  - {id: direct-mcp, kind: direct-mcp}
  - {id: scripted, kind: script, config_ref: scripted.json}
agent:
  tests:
    - {id: rice, goal: "How much rice is left?", expected_outcome: {must_include: [2 kg]}}
    - {id: flour, goal: "How much flour is left?", expected_outcome: {must_include: [5 kg]}}
test:
  suites: [smoke, semantic]
review:
  gates: {min_pass_rate: 0.9}
capabilities:
  generated_from: workspace/discover/2026-12-31T051247.847633Z-pantry/contract.json
  discovered_at: '2026-12-31T05:12:48.331521+00:00'
  mcp: pantry@1
  tools:
  - name: stock_get
    labels:
    - read-only
    produces_ui: false
  - name: stock_add
    labels:
    - mutates-state
    produces_ui: false
  - name: stock_clear
    labels:
    - mutates-state
    - destructive
    produces_ui: false
  ui_resources: []
test_plan:
  plan_file: test-plan.yaml
  generated_at: '2026-12-31T05:12:49.318594+00:00'
  cases: 33
  suites:
    smoke: 4
    semantic: 2
    edge: 13
    error-recovery: 5
    security: 7
    host-compat: 2
