// Draws the figures that templates/parts/plot.html puts in a page. Plotly is fetched after the
// first paint, unless the page already holds it.
(() => {
  const source = document.currentScript.dataset.plotly;
  const CONFIG = { displayModeBar: false, showSendToCloud: false, displaylogo: false, showTips: false, doubleClick: false };
  let library;

  const plotly = () =>
    (library ??= new Promise((resolve) => {
      if (window.Plotly) return resolve();
      const script = Object.assign(document.createElement("script"), { src: source, onload: resolve });
      requestAnimationFrame(() => setTimeout(() => document.head.append(script)));
    }));

  // A token holds light-dark(), which only a computed colour resolves.
  function figureOf(plot) {
    const figure = JSON.parse(plot.querySelector("script").textContent, (key, value) => {
      if (!/color$/.test(key)) return value;
      const resolve = (colour) => ((plot.style.color = colour), getComputedStyle(plot).color);
      return Array.isArray(value) ? value.map(resolve) : resolve(value);
    });
    plot.style.color = "";
    return figure;
  }

  function follow(canvas) {
    const addressOf = (event) => event.points[0]?.customdata;
    canvas.on("plotly_hover", (event) => canvas.classList.toggle("is-over-link", Boolean(addressOf(event))));
    canvas.on("plotly_unhover", () => canvas.classList.remove("is-over-link"));
    canvas.on("plotly_click", (event) => {
      const address = addressOf(event);
      if (!address) return;
      if (event.event.ctrlKey || event.event.metaKey) open(address);
      else location.assign(address);
    });
  }

  async function draw(plot) {
    await Promise.all([plotly(), document.fonts.ready]);
    const width = plot.clientWidth;
    if (!width) return;
    const canvas = plot.querySelector(".plot-canvas");
    const { data, layout } = figureOf(plot);
    const isNew = !canvas.on;
    const drawn = Plotly.react(canvas, data, { ...layout, width, height: plot.clientHeight }, CONFIG);
    if (isNew) follow(canvas);
    await drawn;
    plot.dataset.drawn = "";
  }

  // This also draws a plot for the first time, and one in a fold when that opens.
  const sizes = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      if (!target.isConnected) sizes.unobserve(target);
      else if (target.clientWidth) draw(target);
    }
  });
  const watch = () => document.querySelectorAll(".plot:not([data-drawn])").forEach((plot) => sizes.observe(plot));
  const redraw = () => document.querySelectorAll(".plot").forEach(draw);

  watch();
  document.addEventListener("htmx:after:swap", watch);
  document.addEventListener("retally:theme", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
})();
