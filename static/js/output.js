// Moving through a cell's outputs without reloading the list beside them.
(() => {
  const rowAt = (position) => document.querySelector(`.pane-list [data-position="${position}"]`);
  let unmarked = false;
  let shown;

  // A long text opens at what matters: its cut, its first problem or its answer.
  function showEvidence(output) {
    const frame = output.querySelector(".raw-frame");
    const mark = frame?.querySelector(".cut") ?? frame?.querySelector("mark.is-problem, mark.is-answer");
    if (mark && mark.offsetTop > frame.clientHeight - 80) frame.scrollTop = mark.offsetTop - frame.clientHeight / 3;
  }

  function followOutput() {
    const output = document.getElementById("output");
    if (!output || output === shown) return;
    shown = output;
    document.querySelector(".pane-list [aria-current]")?.removeAttribute("aria-current");
    const row = rowAt(output.dataset.position);
    row?.setAttribute("aria-current", "true");
    row?.scrollIntoView({ block: "nearest" });
    const box = document.getElementById("unmarked");
    if (box) box.checked = unmarked;
    showEvidence(output);
  }

  document.addEventListener("click", (event) => {
    const step = event.target.closest("[data-step]");
    const row = step && rowAt(step.dataset.step);
    if (!row || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    row.click();
  });
  document.addEventListener("change", (event) => {
    if (event.target.id === "unmarked") unmarked = event.target.checked;
  });
  document.addEventListener("htmx:after:swap", followOutput);
  followOutput();
})();
