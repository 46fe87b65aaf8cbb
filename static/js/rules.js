// The forms of the Rules pages.
(() => {
  // An element with data-when="name=value" shows only while its form's field has that value.
  const showChosen = () => {
    for (const part of document.querySelectorAll("[data-when]")) {
      const [name, value] = part.dataset.when.split("=");
      part.hidden = part.disabled = part.closest("form").elements[name].value !== value;
    }
  };

  document.addEventListener("change", async ({ target }) => {
    const metric = target.selectedOptions?.[0]?.dataset.metric;
    if (metric) target.form.elements.metric.value = metric;
    showChosen();
    if (target.dataset.loadInto && target.files.length) {
      document.getElementById(target.dataset.loadInto).value = await target.files[0].text();
      target.value = "";
    }
  });
  addEventListener("pageshow", showChosen);

  // Editing the draft reloads the page, which must not cost a half-written reason.
  for (const field of document.querySelectorAll("[data-remember]")) {
    const key = field.dataset.remember;
    field.value ||= sessionStorage[key] ?? "";
    field.addEventListener("input", () => (sessionStorage[key] = field.value));
    field.form.addEventListener("submit", () => delete sessionStorage[key]);
  }

  document.querySelector("[data-look-here]")?.focus();
})();
