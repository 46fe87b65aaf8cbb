// Comment boxes, and the passages of the raw text that comments are about.
// A point in the text is "START+SHOWN": its piece's data-at, and the code points shown since.

const pieces = () => [...document.querySelectorAll("#raw-text [data-at]")];

function passageOf(range) {
  const touched = pieces().filter((piece) => range.intersectsNode(piece));
  if (!touched.length) return "";
  const point = (piece, node, offset, otherwise) => {
    const before = new Range();
    before.selectNodeContents(piece);
    if (piece.contains(node)) before.setEnd(node, offset);
    else if (otherwise === "start") before.collapse(true);
    return `${piece.dataset.at}+${[...before.toString()].length}`;
  };
  const start = point(touched[0], range.startContainer, range.startOffset, "start");
  return `${start}:${point(touched.at(-1), range.endContainer, range.endOffset, "end")}`;
}

function rangeOf(passage) {
  const [start, end] = passage.split(":").map((point) => {
    const [at, shown] = point.split("+").map(Number);
    const piece = pieces().findLast((each) => Number(each.dataset.at) <= at);
    // A browser may split a long text into several nodes.
    piece?.normalize();
    const node = piece?.firstChild;
    return node && [node, [...node.data].slice(0, at - piece.dataset.at + shown).join("").length];
  });
  if (!start || !end) return null;
  const range = new Range();
  range.setStart(...start);
  range.setEnd(...end);
  return range;
}

function highlight() {
  const passages = [...document.querySelectorAll("[data-passage]")].map((quote) => quote.dataset.passage);
  const drafted = document.querySelector(".review-composer [name=passage]")?.value;
  const ranges = [...passages, drafted].filter(Boolean).map(rangeOf).filter(Boolean);
  CSS.highlights?.set("review-passage", new Highlight(...ranges));
}

function setPassage(passage, quote = "") {
  const chip = document.querySelector(".review-composer [data-quote]");
  if (!chip) return;
  chip.form.elements.passage.value = passage;
  chip.hidden = !passage;
  chip.firstElementChild.textContent = quote.slice(0, 200);
}

document.addEventListener("selectionchange", () => {
  const selection = getSelection();
  if (!selection.rangeCount || !document.getElementById("raw-text")?.contains(selection.anchorNode)) return;
  setPassage(selection.isCollapsed ? "" : passageOf(selection.getRangeAt(0)), selection.toString());
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-quote]")) setPassage("");
  if (target.closest("[data-quote], #raw-text")) highlight();
  const quote = target.closest("[data-passage]");
  const frame = document.querySelector(".raw-frame");
  const range = quote && rangeOf(quote.dataset.passage);
  if (range) frame.scrollBy(0, range.getBoundingClientRect().top - frame.getBoundingClientRect().top - 60);
  const box = target.closest("[data-compose]")?.closest(".review-standing").querySelector(".review-composer");
  if (box) {
    box.parentElement.hidden = false;
    box.elements.text.focus();
  }
});

document.addEventListener("keydown", (event) => {
  if (!event.target.matches(".review-composer textarea") || event.isComposing) return;
  const sends = event.key === "Enter" && !event.shiftKey;
  if (!sends && event.key !== "Escape") return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (sends && event.target.value.trim()) event.target.form.requestSubmit();
  event.target.blur();
}, true);

document.addEventListener("review:commented", ({ target }) => {
  target.reset?.();
  setPassage("");
});
document.addEventListener("review:moved", () => setPassage(""));
document.addEventListener("htmx:after:swap", highlight);
highlight();
