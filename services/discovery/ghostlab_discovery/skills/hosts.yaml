# What each host does with a skill, beyond the format's own rules. `check` names a function in hosts.py.
- host: Claude's upload
  as_of: 2026-12-25
  rules:
    - {check: byte_order_mark, reaction: refuses it, source: "https://github.com/higress-group/himarket/pull/190"}
    - check: other_keys
      values: [name, description, license, allowed-tools, metadata, compatibility]
      reaction: refuses it
      source: https://github.com/blader/humanizer/issues/8
    - check: in_description
      values: ["<", ">"]
      reaction: refuses it
      source: https://github.com/vercel-labs/agent-skills/issues/214
    - check: in_name
      values: [claude, anthropic]
      reaction: refuses it
      source: https://github.com/alirezarezvani/claude-code-skill-factory/issues/1029
- host: Claude Code
  as_of: 2026-12-25
  rules:
    - check: accidental_command
      reaction: may run what follows as a shell command, and then fails to load the skill
      source: https://github.com/anthropics/claude-code/issues/17267
    - check: all_descriptions
      limit: 8000
      reaction: trims them, and skills then stop triggering
      source: https://github.com/anthropics/claude-code/issues/64606
- host: Codex
  as_of: 2026-12-25
  rules:
    - {check: invalid_yaml, reaction: skips it, source: "https://github.com/learningmatter-mit/AtomisticSkills/issues/32"}
    - {check: long_description, limit: 1024, reaction: skips it, source: "https://github.com/runkids/skillshare/issues/16"}
