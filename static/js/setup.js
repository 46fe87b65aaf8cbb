// The set-up form asks for a new preview when a pick is made or a field is left, not on each key.
(() => {
  const form = document.getElementById("setup");
  const refresh = () => form.dispatchEvent(new Event("picked"));

  form.addEventListener("change", ({ target }) => target.matches("[data-quiet]") || refresh());
  form.addEventListener("submit", (event) => {
    if (event.submitter?.name) return;
    event.preventDefault();
    refresh();
  });

  form.querySelector("[data-drop]").addEventListener("uploaded", (event) => {
    event.preventDefault();
    for (const { id } of event.detail) {
      form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "fresh", value: id }));
    }
    refresh();
  });

  // Morphing sets attributes, which a control that was once changed no longer follows.
  document.addEventListener("htmx:after:swap", () => {
    for (const option of form.querySelectorAll("option[selected]")) option.selected = true;
    for (const select of form.querySelectorAll("select:not(:has([selected]))")) select.selectedIndex = 0;
    for (const box of form.querySelectorAll("[type=checkbox]")) box.checked = box.defaultChecked;
    // The text of the spec outranks the picks only if it was typed in.
    const toml = form.elements.toml;
    if (toml.value.trim() === shown.trim()) toml.value = toml.defaultValue;
    shown = form.elements.shown.value;
  });
  let shown = form.elements.shown.value;
})();
