// j and k move through the queue's rows, and Enter opens one.
document.addEventListener("keydown", (event) => {
  const step = { j: 1, k: -1 }[event.key];
  if (!step || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("textarea, select, input")) return;
  const links = [...document.querySelectorAll(".review-queue .row-link")];
  const at = links.findIndex((link) => link.closest("tr").contains(document.activeElement));
  links[Math.max(at + step, 0)]?.focus();
});
