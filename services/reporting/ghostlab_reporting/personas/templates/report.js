
const MOST_ROWS = 200;
const GAPS_AT_A_TIME = 10;
const whole = (number) => number.toLocaleString("en");
const share = (number) => `${Math.round(number * 100)}%`;
const figure = (number) => number.toLocaleString("en", Math.abs(number) < 1000 ? { minimumSignificantDigits: 3, maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
const words = (name) => name.replaceAll("_", " ");
const heading = (scope, text) => Object.assign(el("th", text), { scope });

function meter(estimate, low, high) {
  const at = (number) => (100 * (number - low)) / (high - low || 1);
  const range = el("i.faint"), point = el("b");
  range.style.cssText = `left: ${at(estimate.low)}%; width: ${at(estimate.high) - at(estimate.low)}%`;
  point.style.left = `${at(estimate.value)}%`;
  return el("span.meter.info", range, point);
}

function meanCells(measure, segments) {
  const all = segments.map((segment) => segment.estimates[0]);
  const [low, high] = measure.scale ?? [Math.min(...all.map((each) => each.low)), Math.max(...all.map((each) => each.high))];
  const cells = ([each]) => [
    el("td", el("b", figure(each.value)), el("small", `${figure(each.low)} to ${figure(each.high)}`)),
    el("td.plot", meter(each, low, high)),
  ];
  return [["Mean", (measure.scale ?? [low, high].map(figure)).join(" to ")], cells];
}

function shareCells(measure) {
  const cell = (each) => {
    const filled = el("i");
    filled.style.width = share(each.value);
    const interval = el("small", `${Math.round(each.low * 100)}–${share(each.high)}`);
    return el("td.share", el("b", share(each.value)), interval, el("span.meter.info", filled));
  };
  return [measure.labels.map(words), (estimates) => estimates.map(cell)];
}

function table(field, key, title) {
  const measure = measures.get(field), dimension = dimensions.get(key);
  const all = segmentsOf(measure, dimension), segments = all.slice(0, MOST_ROWS);
  const differs = data.gaps.some((gap) => gap.field === field && gap.dimension === key);
  const head = [
    el("h3", title ?? measure.label, " ", differs && el("span.tag.info", "differs")),
    el("p.aside", `${measure.context} · by ${dimension.label.toLowerCase()} · with 95% intervals`),
  ];
  if (segments.length < 2) return [head, el("p", "Fewer than two segments have an answer.")];
  const [columns, cells] = measure.categories.length ? shareCells(measure) : meanCells(measure, segments);
  const size = (segment) => el("td", whole(segment.personas), segment.answers > segment.personas && el("small", `${whole(segment.answers)} answers`));
  const rows = segments.map((segment) => el("tr", heading("row", segment.name), size(segment), cells(segment.estimates)));
  const titles = el("tr", [dimension.label, "Personas", ...columns].map((text) => heading("col", text)));
  const scroller = Object.assign(el("div.scroll", el("table.segments", el("thead", titles), el("tbody", rows))), { tabIndex: 0 });
  return [head, scroller, all.length > MOST_ROWS && el("p.aside", `The first ${MOST_ROWS} of ${whole(all.length)} segments.`)];
}

function explore(field = byId("facet").value, key = byId("dimension").value) {
  byId("facet").value = field;
  byId("dimension").value = key;
  byId("explored").replaceChildren(el("div", dimensions.has(key) ? table(field, key) : "No dimension has such a name."));
}

function explored() {
  return Object.fromEntries(["facet", "dimension", "find"].map((id) => [id, byId(id).value]));
}

function restore({ facet, dimension, find = "" }) {
  const [first] = data.gaps;
  byId("find").value = find;
  byId("facet").selectedIndex = 0;
  listDimensions();
  explore(measures.has(facet) ? facet : first?.field, dimensions.has(dimension) ? dimension : find ? undefined : first?.dimension);
}

function listDimensions() {
  const wanted = words(byId("find").value.trim().toLowerCase());
  const found = [...dimensions].filter(([key, { label }]) => words(`${key} ${label}`).toLowerCase().includes(wanted));
  byId("dimension").replaceChildren(...found.map(([key, { label }]) => new Option(label, key)));
}

function gapItem(gap) {
  const shown = gap.category === null ? figure : share, measure = measures.get(gap.field);
  const category = measure.labels[measure.categories.indexOf(gap.category)];
  const side = (each) => [el("b", shown(each.estimate)), ` for ${each.bucket} (${whole(each.personaCount)} personas)`];
  const button = el(
    "button",
    el("span", el("b", gap.facetLabel), el("span.aside", " by "), el("b", gap.dimensionLabel)),
    el("span", gap.category === null ? "Mean " : `“${words(category)}”: `, side(gap.higher), ", against ", side(gap.lower)),
  );
  button.onclick = () => {
    restore({ facet: gap.field, dimension: gap.dimension });
    address.push(explored());
    byId("explorer").scrollIntoView();
    byId("facet").focus();
  };
  return el("li", button);
}

function showMoreGaps() {
  const shown = byId("gaps").children.length;
  byId("gaps").append(...data.gaps.slice(shown, shown + GAPS_AT_A_TIME).map(gapItem));
  byId("more-gaps").hidden = shown + GAPS_AT_A_TIME >= data.gaps.length;
}

function setUpInsights() {
  showMoreGaps();
  byId("more-gaps").onclick = showMoreGaps;
  byId("declared")?.append(...data.declared.map((declared) => el("section.card", table(...declared))));
  if (!measures.size) return;
  for (const [label, fields] of Map.groupBy(measures, ([, measure]) => measure.context)) {
    const options = fields.map(([field, measure]) => new Option(measure.label, field));
    byId("facet").append(Object.assign(el("optgroup", options), { label }));
  }
  byId("explorer").oninput = ({ target }) => {
    if (target.id === "find") listDimensions();
    explore();
    address.replace(explored());
  };
  byId("explorer").hidden = false;
  address.follow(restore);
}

const tabs = [...document.querySelectorAll('[role="tab"]')];

function showTab() {
  const chosen = tabs.find((tab) => tab.hash === location.hash) ?? tabs[0];
  for (const tab of tabs) {
    Object.assign(tab, { ariaSelected: tab === chosen, tabIndex: tab === chosen ? 0 : -1 });
    byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
}

tabs.forEach((tab, place) => {
  tab.onkeydown = ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step) return;
    const next = tabs.at((place + step) % tabs.length);
    next.focus();
    next.click();
  };
});
addEventListener("hashchange", () => {
  showTab();
  scrollTo(0, 0);
});
showTab();
setUpInsights();
