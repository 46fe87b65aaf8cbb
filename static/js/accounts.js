// The account pages: copying a secret that is shown once, and going on to the sign-in provider.
(() => {
  document.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-copy-secret]");
    if (!button) return;
    const field = button.previousElementSibling;
    field.select();
    // Browsers offer the clipboard only over https and on localhost.
    if (navigator.clipboard) await navigator.clipboard.writeText(field.value);
    else document.execCommand("copy");
    button.textContent = "Copied";
  });

  // The last refusal should not stand beside the outcome of a new try.
  document.addEventListener("submit", () => document.getElementById("notices").replaceChildren());

  const onward = document.querySelector("a[data-follow]");
  if (onward) location.replace(onward.href);
})();
