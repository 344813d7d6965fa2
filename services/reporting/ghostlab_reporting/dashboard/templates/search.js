
// Search goes by the text that an unfolded case shows, without the labels that every case has.
const UNSEARCHED = "h3, dt, button, .label, .time, .gist, .span";
const CUT = /… \[[\d,]+ more characters\] …/;

function textNodes(root) {
  const accept = (node) => (node instanceof Text ? NodeFilter.FILTER_ACCEPT : node.matches(UNSEARCHED) ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_SKIP);
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT, accept);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  return nodes;
}

class Search {
  constructor(query) {
    const words = query.split(/\s+/).filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    this.each = words.map((word) => new RegExp(word, "i"));
    this.any = words.length ? new RegExp(`(${words.join("|")})`, "i") : null;
  }

  finds(text) {
    return this.each.every((word) => word.test(text));
  }

  marked(text) {
    return text.split(this.any).map((piece, index) => (index % 2 ? el("mark", piece) : piece));
  }

  // The line of the first match, from shortly before it.
  snippet(text) {
    const at = text.search(this.any), start = Math.max(text.lastIndexOf("\n", at) + 1, at - 24);
    return [start > 0 && text[start - 1] !== "\n" && "…", this.marked(text.slice(start, at + 200).split("\n")[0])];
  }

  highlight(root) {
    for (const node of this.any ? textNodes(root) : []) {
      if (!this.any.test(node.data)) continue;
      node.parentElement.closest(".call")?.setAttribute("open", "");
      node.replaceWith(...this.marked(node.data));
    }
    return root;
  }
}
