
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
    leftOut && el("p.aside", `… ${leftOut} more`),
  );
  node.style.gridRow = row + 1;
  return node;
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
