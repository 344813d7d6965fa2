"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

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

document.addEventListener("click", async ({ target }) => {
  if (target.matches(".copy")) {
    getSelection().selectAllChildren(target.previousElementSibling);
    await navigator.clipboard?.writeText(target.previousElementSibling.textContent);
    target.textContent = navigator.clipboard ? "Copied" : "Selected";
  } else if (target.matches("#theme")) {
    const style = document.documentElement.style;
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
  }
});
