// The drop zone. It uses XMLHttpRequest, since fetch does not report an upload's progress.
(() => {
  const zone = document.querySelector("[data-drop]");
  if (!zone) return;
  const part = (selector) => zone.querySelector(selector);
  const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;
  // Keys live in hidden files. audits/uploads.py leaves out the same paths.
  const hidden = /\/\.(?!\.?\/)|^\.git\/|^\.env\b|\.env$/;
  let request = null;

  function show(state, error = "") {
    part(".drop-idle").hidden = state === "busy";
    part(".drop-busy").hidden = state !== "busy";
    part(".notice").hidden = !error;
    part("[data-error]").textContent = error;
    if (state === "idle") request = null;
  }

  function send(chosen) {
    if (request) return;
    const files = chosen.filter(([path]) => !hidden.test(path));
    if (!files.length) return show("idle", chosen.length ? "Hidden files are left out, and there are no others." : "That folder holds no files.");
    const form = new FormData();
    for (const [path, file] of files) form.append("files", file, path);
    part("[data-name]").textContent = `Uploading ${files.length > 1 ? `${files.length} files` : files[0][0]}`;
    part("[data-amount]").textContent = "";
    part("progress").value = 0;
    show("busy");

    request = new XMLHttpRequest();
    request.open("POST", zone.dataset.drop);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => {
      part("progress").value = loaded / total;
      part("[data-amount]").textContent = `${megabytes(loaded)} of ${megabytes(total)}`;
    };
    request.onabort = () => show("idle");
    request.onerror = () => show("idle", "The upload was cut off, and nothing was stored. Check the connection and the upload's size.");
    request.onload = ({ target: { status, response } }) => {
      show("idle", status < 400 ? "" : (response?.error ?? `The server answered ${status}.`));
      if (status >= 400) return;
      // A page that listens for the files keeps them. Any other follows their import.
      if (!zone.dispatchEvent(new CustomEvent("uploaded", { detail: response, cancelable: true }))) return;
      const job = response.job ?? response;
      location.assign(`/audits/${job.audit_id}/jobs/${job.id}`);
    };
    request.send(form);
  }

  async function* filesIn(entry) {
    if (hidden.test(entry.fullPath.slice(1))) return;
    if (entry.isFile) {
      yield [entry.fullPath.slice(1), await new Promise((done, fail) => entry.file(done, fail))];
      return;
    }
    const reader = entry.createReader();
    const more = () => new Promise((done, fail) => reader.readEntries(done, fail));
    for (let batch = await more(); batch.length; batch = await more()) {
      for (const child of batch) yield* filesIn(child);
    }
  }

  zone.addEventListener("change", ({ target: input }) => {
    send([...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
    input.value = "";
  });
  part("[data-cancel]").addEventListener("click", () => request?.abort());

  const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    zone.classList.add("is-over");
  });
  document.addEventListener("dragleave", () => zone.classList.remove("is-over"));
  document.addEventListener("drop", async (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    zone.classList.remove("is-over");
    // The browser empties the list of items as soon as this handler first waits.
    const dropped = [...event.dataTransfer.items]
      .filter((item) => item.kind === "file")
      .map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
    const files = [];
    try {
      for (const entry of dropped) {
        if (entry instanceof File) files.push([entry.name, entry]);
        else for await (const found of filesIn(entry)) files.push(found);
      }
    } catch (error) {
      return show("idle", `A file could not be read: ${error.message}`);
    }
    send(files);
  });
})();
