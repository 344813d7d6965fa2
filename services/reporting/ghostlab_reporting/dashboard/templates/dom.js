"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// The one way in which anything reaches the page. A string becomes a text node, and never markup.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

function mark(status, label) {
  return Object.assign(el(`i.mark.${status}`), { role: "img", ariaLabel: label, title: label });
}

// Always relative, so that a path cannot name a scheme or another machine.
function fileUrl(path) {
  return `./${path.split("/").map(encodeURIComponent).join("/")}`;
}

// A page in a sandboxed frame, as CI services show it, may use neither the history nor storage.
function ifAllowed(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

// What the reader has chosen lives in the query, so that Back, a reload and a shared link all show the same.
const address = {
  query: location.search,
  replace: (state) => address.write("replaceState", state, location.hash),
  push: (state, hash = location.hash) => address.write("pushState", state, hash),
  write(method, state, hash) {
    const search = new URLSearchParams(Object.entries(state).filter(([, value]) => value));
    ifAllowed(() => history[method](null, "", Object.assign(new URL(location), { search, hash })));
    address.query = location.search;
  },
  follow(draw) {
    const read = () => draw(Object.fromEntries(new URLSearchParams((address.query = location.search))));
    addEventListener("popstate", () => location.search !== address.query && read());
    read();
  },
};

document.documentElement.style.colorScheme = ifAllowed(() => localStorage.getItem("ghostlab-theme")) ?? "";

document.addEventListener("click", async ({ target }) => {
  if (target.matches(".copy")) {
    getSelection().selectAllChildren(target.previousElementSibling);
    await navigator.clipboard?.writeText(target.previousElementSibling.textContent);
    target.textContent = navigator.clipboard ? "Copied" : "Selected";
  } else if (target.matches("#theme")) {
    const style = document.documentElement.style;
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
    ifAllowed(() => localStorage.setItem("ghostlab-theme", style.colorScheme));
  }
});
