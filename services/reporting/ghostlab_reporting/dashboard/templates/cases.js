
// The list of cases. A page of rows is drawn at a time, and a row's evidence when it is first unfolded.
const PAGE = 100;
const allCases = JSON.parse(byId("case-data").textContent);
const texts = new Map();

function summaryOf(row, gist) {
  return el(
    "summary",
    mark(row.status, data.statusWords[row.status]),
    el("b", row.case, data.repeated && ` #${row.attempt}`),
    el("span.aside.where", row.host === "-" ? row.suite : `${row.suite} · ${row.host}`),
    el("span.aside.time", row.time),
    el("span.aside.gist", gist),
  );
}

function textOf(row) {
  if (!texts.has(row)) {
    const drawn = el("div", evidence({ ...row, spans: null, screenshots: null }), summaryOf(row));
    texts.set(row, textNodes(drawn).map((node) => node.data).join("\n"));
  }
  return texts.get(row);
}

function caseRow(row, search, open) {
  const node = el("details.case", search.highlight(summaryOf(row, search.any ? search.snippet(textOf(row)) : row.gist)));
  const unfold = () => {
    node.append(search.highlight(evidence(row)));
    for (const text of node.querySelectorAll(".message p:has(mark)")) text.scrollTop = text.querySelector("mark").offsetTop - text.offsetTop - 60;
  };
  node.open = open;
  if (open) unfold();
  else node.addEventListener("toggle", unfold, { once: true });
  return node;
}

function list(rows, search, open) {
  const [holder, more] = [byId("list"), byId("more")];
  const addPage = () => {
    const drawn = holder.children.length;
    holder.append(...rows.slice(drawn, drawn + PAGE).map((row) => caseRow(row, search, open)));
    more.hidden = rows.length <= drawn + PAGE;
    return holder.children[drawn];
  };
  holder.replaceChildren();
  if (!addPage()) holder.append(el("p.empty", "No case matches."));
  more.onclick = () => addPage().firstChild.focus();
  byId("shown").textContent = `${rows.length.toLocaleString("en")} of ${allCases.length.toLocaleString("en")}`;
}

function show({ q = "", suite = "", status = "", case: only }) {
  const search = new Search(q);
  const chosen = allCases.filter((row) => (only ? row.case === only : (!status || row.status === status) && (!suite || row.suite === suite)));
  const rows = search.any ? chosen.filter((row) => search.finds(textOf(row))) : chosen;
  const cut = search.any ? chosen.filter((row) => !search.finds(textOf(row)) && CUT.test(textOf(row))).length : 0;
  const text = `Not searched: the cut middle of very long text in ${cut.toLocaleString("en")} of the other cases. The run's folder has it whole.`;
  Object.assign(byId("unsearched"), { hidden: !cut, textContent: text });
  list(rows, search, Boolean(only));
}

function setUpFilters(form) {
  const chosen = () => Object.fromEntries(new FormData(form));
  const restore = (state) => {
    form.reset();
    for (const name of ["q", "suite", "status"]) form.elements[name].value = state[name] ?? "";
    show({ ...chosen(), case: state.case });
    if (state.case) form.elements.q.value = state.case;
  };
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = () => {
    address.replace(chosen());
    show(chosen());
  };
  for (const link of document.querySelectorAll("[data-case]")) {
    link.onclick = (event) => {
      event.preventDefault();
      address.push({ case: link.dataset.case }, "#cases");
      restore({ case: link.dataset.case });
      document.querySelector("#list summary")?.focus({ preventScroll: true });
      byId("cases").scrollIntoView();
    };
  }
  address.follow(restore);
}

if (byId("rollout")) {
  byId("rollout").append(...allCases.map((row) => caseRow(row, new Search(""), true)));
  for (const folded of document.querySelectorAll(".call")) folded.open = true;
} else {
  setUpFilters(document.querySelector(".filters"));
}
