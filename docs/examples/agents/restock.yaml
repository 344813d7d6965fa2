id: restock
title: Restock the rice
persona: A cook
goal: Have one more kilo of rice
opening_message: Please add a kilo of rice.
max_turns: 1
initial_state:
  - {tool: stock_add, arguments: {item: rice, kilos: 3}}
expected_outcome:
  must_include: [[6 kg, 6 kilos]]
  expected_tool_args:
    - {tool: stock_add, succeeds: true}
  end_state:
    - tool: stock_get
      arguments: {item: rice}
      assert: [{equals: 6 kg of rice}]
    - tool: stock_get
      arguments: {item: flour}
      assert: [{unchanged: true}]
