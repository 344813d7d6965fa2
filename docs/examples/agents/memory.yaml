id: memory
title: Remembers the first message
persona: A guest
goal: Be remembered
opening_message: A table for two.
max_turns: 2
expected_outcome:
  must_include: [{matches: "table for (two|2)"}]
