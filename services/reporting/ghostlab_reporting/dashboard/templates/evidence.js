
// What an unfolded case shows.
function evidence(row) {
  const talk = row.conversation;
  return el(
    "div.evidence",
    row.detail && !row.findings?.some((each) => row.detail.endsWith(each.message)) && words(row.detail),
    part("Findings", row.findings?.map(finding)),
    part("Grading", talk?.summary && talk.summary !== row.detail && el("p.prose", talk.summary), checks(talk?.judged.map(judged))),
    talk?.messages.length ? part("Transcript", transcript(row)) : part("Tool calls", row.calls?.map(call)),
    row.moreCalls && el("p.aside", `results.json has ${row.moreCalls} more calls.`),
    part("Widget", checks(row.interactions?.map((step) => check(step.ok, step.action, note("", step.detail))))),
    part("Screenshots", row.screenshots && el("div.shots", row.screenshots.map(screenshot))),
    part("Critique", talk?.critique?.top_recommendations.map((advice) => el("p", advice))),
    part("Trace", row.spans?.map(span), row.moreSpans && el("p.aside", `ghostlab trace shows ${row.moreSpans} more spans.`)),
    facts(row),
  );
}

function words(text) {
  return el(text.includes("\n") ? "pre" : "p", text);
}

function part(title, ...content) {
  return content.flat().some(Boolean) && el("section", el("h3", title), content);
}

function finding(each) {
  return el(
    `div.finding.sighting.${each.severity}`,
    el("p", el("span.tag", each.kind), " ", el("code.place", each.place), " ", each.pointer && el("code.aside", each.pointer)),
    words(each.message),
    each.story && story(each.story),
    each.fix && el("p", el("b.label", "Fix: "), each.fix),
    each.frames && el("pre", each.frames),
    each.reproduce && el("div.command", el("code", each.reproduce), el("button.copy", "Copy")),
  );
}

function checks(items) {
  return items?.length && el("ul.checks", items);
}

function check(ok, text, ...notes) {
  return el("li", mark(ok ? "pass" : "fail", ok ? "fine" : "failed"), el("div", text, notes));
}

function note(label, text) {
  return text && el("p.aside.prose", label && el("b.label", `${label}: `), text);
}

function judged({ kind, ok, text, reason, evidence }) {
  const isQuoted = kind === "criterion" || kind === "failure_signal";
  const title = [kind === "failure_signal" && el("span.label", "Must not happen: "), text];
  return check(ok, title, note("The judge's reason", reason), note(isQuoted ? "Quoted" : "Found", evidence));
}

function transcript(row) {
  const callsOf = (turn) => (row.calls ?? []).filter((each) => each.turn === turn).map(call);
  const speaker = (message) => (message.role === "user" ? "div.message.user" : "div.message");
  return el(
    "div.transcript",
    row.conversation.messages.map((message) => [
      el(speaker(message), el("span.aside.label", message.role), el("p", message.content)),
      message.role === "user" && callsOf(message.turn),
    ]),
  );
}

function call(each) {
  const [status, label] = !each.failed ? ["pass", "succeeded"] : each.expected_failure ? ["skip", "failed, as expected"] : ["fail", "failed"];
  const summary = el(
    "summary",
    mark(status, label),
    el("code", each.tool),
    el("code.aside", each.cause ?? each.arguments),
    el("span.aside.time", each.time),
  );
  const payloads = [each.arguments && `→ ${each.arguments}`, each.result && `← ${each.result}`].filter(Boolean);
  const node = el("details.call", summary, payloads.length ? el("pre", payloads.join("\n")) : el("pre.label", "No payload was recorded."), upstream(each.upstream));
  node.open = status === "fail";
  return node;
}

function screenshot({ label, path }) {
  const src = Object.hasOwn(data.images, path) ? `data:image/png;base64,${data.images[path]}` : fileUrl(path);
  const figure = el("figure", el("button", Object.assign(el("img"), { src, alt: label })), el("figcaption.aside", label));
  figure.firstChild.addEventListener("click", () => figure.classList.toggle("large"));
  return figure;
}

function span([depth, service, name, start, length, time, error]) {
  const label = el("span", el("span.aside", service), " ", name);
  const bar = el(error ? "i.fail" : "i.info");
  Object.assign(bar.style, { left: `${start}%`, width: `${length}%` });
  label.style.paddingLeft = `${Math.min(depth, 8) * 10}px`;
  label.title = error ? `${name}: ${error}` : name;
  return el("div.span", label, el("span.meter", bar), el("span.aside.time", time));
}

function facts(row) {
  const links = Object.entries(row.artifacts ?? {}).map(([name, path]) => Object.assign(el("a", name), { href: fileUrl(path) }));
  const known = {
    title: row.title,
    outcome: el("span.label", data.statusWords[row.status], row.blame && `, ${row.blame}`),
    "accepted by the baseline": row.accepted,
    goal: row.conversation?.goal,
    persona: row.conversation?.persona,
    verdict: row.conversation?.verdict,
    conversation: row.conversation && row.conversation.status + (row.conversation.scripted ? ", scripted" : ""),
    ...row.usage,
    sandbox: row.sandbox && el("span.label", row.sandbox),
    trace: row.trace_id,
    files: links.length && el("span.label", links),
  };
  return el("dl.facts", Object.entries(known).map(([name, value]) => value && [el("dt", name), el("dd", value)]));
}
