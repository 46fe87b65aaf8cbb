// The review screen's list and the output beside it. Rows and outputs are fetched ahead of the cursor.
class ReviewList {
  static AHEAD = 6;
  static ROWS_AHEAD = 25;
  static MARKS_AT_ONCE = 300;

  #list = document.getElementById("review-rows");
  #details = new Map();
  #loading = {};
  #stale = new Set();
  #addressTimer;

  constructor(config) {
    this.config = config;
    this.cursor = this.#list.querySelector("[aria-current]").closest("li");
    this.#list.addEventListener("scroll", () => {
      const { scrollTop, scrollHeight, clientHeight } = this.#list;
      if (scrollTop < 100) this.#extend(-1);
      if (scrollHeight - scrollTop < 2 * clientHeight) this.#extend(1);
    });
    this.#extend(-1);
    this.#prefetch();
    this.#showCause();
  }

  get rows() {
    return [...this.#list.children];
  }

  async step(direction) {
    // Giving up on rows that fail to load would apply the next key to the wrong output.
    while (!this.#beside(this.cursor, direction) && (direction > 0 ? "later" : "earlier") in this.cursor.dataset) {
      if (!(await this.#extend(direction))) await new Promise((resolve) => setTimeout(resolve, 1000));
    }
    const row = this.#beside(this.cursor, direction);
    if (row) this.moveTo(row);
    return Boolean(row);
  }

  moveTo(row) {
    if (row === this.cursor) return;
    this.cursor.querySelector("a").removeAttribute("aria-current");
    this.cursor = row;
    row.querySelector("a").setAttribute("aria-current", "true");
    row.scrollIntoView({ block: "nearest" });
    document.dispatchEvent(new Event("review:moved"));
    this.#show(row);
    this.#prefetch();
    // Browsers limit how often the address may change.
    clearTimeout(this.#addressTimer);
    this.#addressTimer = setTimeout(() => this.keepPlace(), 200);
  }

  keepPlace() {
    const address = new URL(location);
    address.searchParams.set("at", this.cursor.dataset.output);
    history.replaceState(history.state, "", address);
  }

  // What was said of these rows is about to change.
  touch(rows) {
    for (const row of rows) {
      this.#stale.add(row);
      this.#details.delete(row);
    }
  }

  async refresh() {
    const rows = [...this.#stale];
    this.#stale.clear();
    for (const row of rows) this.#details.delete(row);
    const current = this.cursor;
    if (rows.includes(current)) this.#refreshSaid(current);
    this.#prefetch();
    while (rows.length) {
      const some = rows.splice(0, ReviewList.MARKS_AT_ONCE);
      const fresh = await this.#get("/marks", this.config.choice, some.map((row) => ["output", row.dataset.output]));
      if (!fresh) return;
      document.getElementById("review-progress").replaceWith(fresh.getElementById("review-progress"));
      fresh.querySelectorAll("[data-mark]").forEach((mark, at) => {
        if (!this.#stale.has(some[at])) some[at].querySelector("[data-mark]").replaceWith(mark);
      });
    }
  }

  async #refreshSaid(row) {
    const fresh = await this.#get("/said", { output: row.dataset.output, check: this.config.choice.check });
    const output = document.getElementById("output");
    if (fresh && output.dataset.position === row.dataset.output) this.#swap(output.querySelector(".review-said"), fresh);
  }

  #beside(row, direction) {
    return direction > 0 ? row.nextElementSibling : row.previousElementSibling;
  }

  #extend(direction) {
    const later = direction > 0;
    const [edge, flag] = later ? [this.#list.lastElementChild, "later"] : [this.#list.firstElementChild, "earlier"];
    if (!(flag in edge.dataset)) return null;
    const place = { start: Number(edge.dataset.offset) + later, back: !later };
    return (this.#loading[flag] ??= this.#get("/rows", { ...this.config.choice, ...place }).then((rows) => {
      this.#loading[flag] = null;
      if (!rows) return false;
      delete edge.dataset[flag];
      this.#list[later ? "append" : "prepend"](rows);
      if (!later && !this.#list.scrollTop) edge.scrollIntoView({ block: "start" });
      return true;
    }));
  }

  #prefetch() {
    let row = this.cursor;
    for (let ahead = 0; ahead < ReviewList.ROWS_AHEAD; ahead += 1) {
      row = row.nextElementSibling;
      if (!row) return void this.#extend(1);
      if (ahead < ReviewList.AHEAD) this.#detail(row);
    }
  }

  #detail(row) {
    if (!this.#details.has(row)) {
      const path = `/outputs/${row.dataset.output.replace("-", "/")}`;
      this.#details.set(row, this.#get(path, { check: this.config.choice.check }));
      if (this.#details.size > 5 * ReviewList.AHEAD) this.#details.delete(this.#details.keys().next().value);
    }
    return this.#details.get(row);
  }

  async #show(row) {
    // Until it is replaced, the old output must not pass for the one that a key would label.
    document.getElementById("output").setAttribute("aria-busy", "true");
    const detail = await this.#detail(row);
    if (row !== this.cursor) return;
    if (detail) {
      this.#swap(document.getElementById("output"), detail.cloneNode(true));
      return this.#showCause();
    }
    this.#details.delete(row);
    setTimeout(() => row === this.cursor && this.#show(row), 2000);
  }

  // Of several problems, the text opens at the one that this group is about.
  #showCause() {
    const frame = document.querySelector(".raw-frame");
    const notes = [...(frame?.querySelectorAll(".note") ?? [])];
    const note = this.config.cause && notes.find((each) => each.textContent.includes(this.config.cause));
    if (note && notes.length > 1) frame.scrollTop = note.offsetTop - frame.clientHeight / 2;
  }

  #swap(old, fragment) {
    const fresh = fragment.firstElementChild;
    old.replaceWith(fresh);
    htmx.process(fresh);
    document.dispatchEvent(new Event("htmx:after:swap"));
  }

  // Resolves to the reply's elements, or to null.
  async #get(path, parameters, more = []) {
    const given = Object.entries({ ...parameters, count: this.config.count }).filter(([, value]) => value !== null);
    try {
      const reply = await fetch(`${this.config.page}${path}?${new URLSearchParams([...given, ...more])}`, { redirect: "error" });
      if (!reply.ok) return null;
      const template = document.createElement("template");
      template.innerHTML = await reply.text();
      return template.content;
    } catch {
      return null;
    }
  }
}
