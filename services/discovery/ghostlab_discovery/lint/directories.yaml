# The reviews that `check --for` adds, in the shape of hosts.yaml. Nothing was submitted to either directory.
# A broken rule is an error, or a warning where it says `report`: there the sources differ, or the lab can only guess.
claude-directory:
  title: Claude's directory
  report: "off"
  as_of: 2026-12-31
  rules:
    title: &criteria {basis: documented, source: &criteria-page "https://claude.com/docs/connectors/building/review-criteria"}
    effect_hint: *criteria
    mixed_methods: *criteria
    name_length: {limit: 64, basis: documented, source: *criteria-page}
    write_is_destructive: {report: warning, basis: documented, source: *criteria-page}
    unnamed_api: {report: warning, basis: documented, source: *criteria-page}
    annotation_title:
      report: warning
      basis: documented
      source: &checklist https://github.com/anthropics/claude-plugins-official/blob/main/plugins/mcp-server-dev/skills/build-mcp-app/references/directory-checklist.md
    credential_in_url: &login {basis: documented, source: *checklist}
    https: &readiness {basis: quoted, source: "https://github.com/MCPJam/inspector/tree/main/sdk/src/claude-readiness"}
    hashed_widget_domain: *readiness
    privacy_policy: {report: warning, basis: documented, source: "https://github.com/modelcontextprotocol/mcpb/blob/main/MANIFEST.md"}
  findings:
    missing_tool_description: *criteria
    needs_fixed_key: *login
    auth_needs_registration: *login
    hidden_instruction: *criteria
    invisible_characters: {report: warning, basis: documented, source: *criteria-page}
  by_hand:
    - rule: Each description says what its tool really does. Reviewers call every tool, waived ones too.
      source: *criteria-page
    - rule: No description calls for tools that the user did not ask for, hinders other tools, or fetches instructions.
      source: *criteria-page
    - rule: A tool that takes free-form paths, queries or bodies names or links its API.
      source: *criteria-page
    - rule: If the deployed server has a login that this run did not use, it is OAuth with self-registration or a metadata document.
      applies_to: urls
      source: *checklist
    - rule: An OAuth issuer allows the callback /api/mcp/auth_callback at both claude.ai and claude.com.
      applies_to: urls
      source: https://github.com/MCPJam/inspector/tree/main/sdk/src/claude-readiness
    - rule: Inline, a widget is at most 500 px high, with no nested scrolling and touch targets of 44 pt.
      applies_to: widgets
      source: *checklist
    - rule: Widgets have AA contrast in the light and the dark theme.
      applies_to: widgets
      source: *checklist
    - rule: You have 3 to 5 PNG screenshots, at least 1,000 px wide.
      applies_to: widgets
      source: *checklist
chatgpt:
  title: ChatGPT's review
  report: "off"
  as_of: 2026-12-31
  rules:
    every_hint: {basis: reported, source: "https://github.com/Teamwork/mcp/pull/420"}
    https: &review {basis: quoted, source: &review-page "https://github.com/MCPJam/inspector/tree/main/sdk/src/openai-readiness"}
    name_length: {limit: 64, basis: quoted, source: *review-page}
    widget_domain: *review
    widget_csp: *review
  findings:
    missing_tool_description: *review
    misleading_annotation:
      report: warning
      basis: reported
      source: &hints https://community.openai.com/t/rejected-for-annotations-do-not-appear-to-match-the-tools-behavior-with-all-hints-set-explicitly-what-else-is-expected/1413175
  by_hand:
    - rule: Each hint matches what its tool does, and you can say why.
      source: *hints
    - rule: You have at least 5 test cases that should use the server, and 3 that should not.
      source: https://developers.openai.com/apps-sdk/schemas/chatgpt-app-submission.v1.json
    - rule: The server's domain serves the portal's token at /.well-known/openai-apps-challenge.
      source: *review-page
    - rule: Results hold only what the task needs.
      source: *review-page
    - rule: Each widget's CSP lists only the domains that it loads from.
      applies_to: widgets
      source: *review-page
    - rule: You have a privacy policy, a support URL, a demo account and a verified publisher.
      source: *review-page
