// Behaviour that any page can ask for with a data- attribute.
(() => {
  const on = (type, selector, handle) =>
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) handle(element, event);
    });

  on("click", "[data-back]", () => history.back());
  on("click", "[data-dismiss]", (button) => button.closest(".notice").remove());
  on("click", "[data-to-top]", (link) => link.closest("section").scrollIntoView());
  on("click", "[data-keep-scroll]", () => (sessionStorage.scroll = scrollY));
  on("change", "form[data-submit-on-change]", (form) => {
    sessionStorage.scroll = scrollY;
    form.requestSubmit();
  });
  on("submit", "form[data-confirm]", (form, event) => {
    if (!confirm(form.dataset.confirm)) event.preventDefault();
  });

  if (sessionStorage.scroll) {
    scrollTo(0, Number(sessionStorage.scroll));
    delete sessionStorage.scroll;
  }

  const closeMenus = (except) => {
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
  };
  document.addEventListener("click", (event) => closeMenus(event.target));

  // A key presses the control that names it in data-key, or moves to it if it takes text.
  const TYPED_IN = "textarea, select, input:not([type=checkbox], [type=radio])";
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") closeMenus(null);
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches(TYPED_IN)) return;
    const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
    if (!control) return;
    event.preventDefault();
    if (control.matches(TYPED_IN)) control.focus();
    else control.click();
  });

  const local = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  const showLocalTimes = () => {
    for (const time of document.querySelectorAll("time[datetime]:not([title])")) {
      time.title = time.textContent;
      time.textContent = local.format(new Date(time.dateTime));
    }
  };
  showLocalTimes();
  document.addEventListener("htmx:after:swap", showLocalTimes);
})();
