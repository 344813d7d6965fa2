
// A finding that compares replies: its calls in order, which fed which, and what was expected against what came.
function story({ steps, expected, got }) {
  const side = (tone, label, pieces) =>
    pieces.join("") && el(`p.${tone}`, el("b.label", label), el("code", pieces.map((piece, index) => (index % 2 ? piece && el("em", piece) : piece))));
  return el("div.story", steps.length && el("ol", steps.map(step), feeds(steps)), el("div.diff", side("pass", "− Expected", expected), side("fail", "+ Got", got)));
}

function step(each, row, steps) {
  const leftOut = (steps[row + 1]?.number ?? each.number + 1) - each.number - 1;
  const node = el(
    "li",
    el("span.number.label", String(each.number)),
    el("p", el("code", el("b", each.label), " ", each.arguments), each.together && el("span.aside", " at once")),
    each.fedBy.map(({ name, number, label }) => el("p.aside.fed", el("code", `{{${name}}}`), ` from call ${number}, ${label}`)),
    each.reply?.result && el("code.aside.reply", `← ${each.reply.result}`),
    upstream(each.reply?.upstream),
    leftOut && el("p.aside", `… ${leftOut} more`),
  );
  node.style.gridRow = row + 1;
  return node;
}

const ANSWERED_BY = {
  stub: "from a stub",
  recording: "from the recording",
  example: "an example of the OpenAPI file",
  schema: "made from the OpenAPI file",
  openapi: "refused by the OpenAPI file",
  network: "from the real API",
  lab: "made up by the lab",
};

// The HTTP requests that a call caused.
function upstream(requests) {
  const line = ({ method, url, status, answered_by: source, body, note }) =>
    el(
      "div",
      el(`span.tag.${status && status < 400 ? "pass" : "warning"}`, String(status ?? "no answer")),
      el("code", ` ${method} ${url} `),
      el("span.aside.label", ANSWERED_BY[source]),
      note && el("p.aside", note),
      body && el("p", el("code.aside", body)),
    );
  return requests?.length && el("div.upstream", requests.map(line));
}

function feeds(steps) {
  const rowOf = (number) => steps.findIndex((each) => each.number === number) + 1;
  const pairs = steps.flatMap((each, row) => each.fedBy.map(({ number }) => [rowOf(number), row + 1])).filter(([from]) => from);
  const lanes = [...new Set(pairs.map(([from]) => from))].sort((first, second) => second - first);
  return pairs.map(([from, to]) => {
    const arrow = Object.assign(el("i.feed"), { ariaHidden: true });
    Object.assign(arrow.style, { gridRow: `${from} / ${to}`, width: `${12 + 6 * lanes.indexOf(from)}px` });
    return arrow;
  });
}

for (const place of document.querySelectorAll("[data-story]")) place.replaceWith(story(JSON.parse(place.dataset.story)));
