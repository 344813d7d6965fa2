# PyPI's mcp-server-time, with two conversations. Copy this folder before you run it: runs write into it.
id: time
name: mcp-server-time
workspace: workspace

target:
  transport: stdio
  connection:
    command: ${TIME_SERVER:-mcp-server-time}

hosts:
  - {id: direct-mcp, kind: direct-mcp}
  # Fixed turns that make real tool calls. It needs no model.
  - {id: scripted, kind: script, config_ref: runners/scripted.json}
  # Ghostlab's own agent loop, on the model that --model names.
  - {id: live, kind: builtin}

agent:
  tests:
    - id: time-in-tokyo
      title: Ask for the time in another city
      persona: Has a colleague in Tokyo and does not want to wake them
      goal: Learn what time it is in Tokyo
      opening_message: What time is it in Tokyo right now?
      max_turns: 2
      exercises: [get_current_time]
      success_criteria: [Gives the time that the tool returned]
      failure_signals: [States a time without having called a tool]
      expected_outcome:
        must_include: [Tokyo]
        expected_tool_args:
          - {tool: get_current_time, arguments: {timezone: Asia/Tokyo}}
    - id: convert-a-meeting
      title: Convert a meeting's time
      persona: Arranges a call between Tokyo and Nairobi
      goal: Learn what 16:30 in Tokyo is in Nairobi
      opening_message: Our call is at 16:30 Tokyo time. When is that in Nairobi?
      max_turns: 2
      exercises: [convert_time]
      success_criteria: ["Says that the call is at 10:30 in Nairobi"]
      expected_outcome:
        must_include: ["10:30"]

review:
  gates:
    min_pass_rate: 0.9
    no_tool_schema_errors: true
    no_high_security_findings: true
