
// The list of cases. A page of rows is drawn at a time, and a row's evidence when it is first unfolded.
const PAGE = 100;
const byId = (id) => document.getElementById(id);
const allCases = JSON.parse(byId("case-data").textContent);
const searchTexts = new Map();

function caseRow(row, open) {
  const summary = el(
    "summary",
    mark(row.status, data.statusWords[row.status]),
    el("b", row.case, data.repeated && ` #${row.attempt}`),
    el("span.aside.where", row.host === "-" ? row.suite : `${row.suite} · ${row.host}`),
    el("span.aside.time", row.time),
    el("span.aside.gist", row.gist),
  );
  const node = el("details.case", summary, open && evidence(row));
  node.open = open;
  if (!open) node.addEventListener("toggle", () => node.append(evidence(row)), { once: true });
  return node;
}

function stringsIn(value) {
  if (typeof value === "string") return value;
  return value && typeof value === "object" ? Object.values(value).map(stringsIn).join("\n") : "";
}

function searchText(row) {
  if (!searchTexts.has(row)) searchTexts.set(row, stringsIn({ ...row, spans: null, sandbox: null }).toLowerCase());
  return searchTexts.get(row);
}

function filtered() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const status = document.querySelector("#status :checked").value;
  const suite = byId("suite").value;
  return allCases.filter(
    (row) => (!status || row.status === status) && (!suite || row.suite === suite) && words.every((word) => searchText(row).includes(word)),
  );
}

function show(rows, open = false) {
  const [list, more] = [byId("list"), byId("more")];
  const addPage = () => {
    const drawn = list.children.length;
    list.append(...rows.slice(drawn, drawn + PAGE).map((row) => caseRow(row, open)));
    more.hidden = rows.length <= drawn + PAGE;
    return list.children[drawn];
  };
  list.replaceChildren();
  if (!addPage()) list.append(el("p.empty", "No case matches."));
  more.onclick = () => addPage().firstChild.focus();
  byId("shown").textContent = `${rows.length.toLocaleString("en")} of ${allCases.length.toLocaleString("en")}`;
}

function showCase(event) {
  const id = event.currentTarget.dataset.case;
  event.preventDefault();
  byId("search").value = id;
  byId("suite").value = "";
  document.querySelector("#status input").checked = true;
  show(allCases.filter((row) => row.case === id), true);
  document.querySelector("#list summary")?.focus({ preventScroll: true });
  byId("cases").scrollIntoView();
}

if (byId("rollout")) {
  byId("rollout").append(...allCases.map((row) => caseRow(row, true)));
  for (const folded of document.querySelectorAll(".call")) folded.open = true;
} else {
  document.querySelector(".filters").addEventListener("input", () => show(filtered()));
  for (const link of document.querySelectorAll("[data-case]")) link.addEventListener("click", showCase);
  show(filtered());
}
