// Everything that a user or a model wrote enters the page through textContent or through Vega.

// Slow work waits for the reader's hand to rest, and then goes on stage after stage.
const REST_MS = 250;
// A chart shrinks to fit until its smallest labels are this size, and then scrolls.
const MIN_FONT = 11;
const CONTROLS = ".osdg-controls, .osdg-surface";
const GONE = ["restarting", "autorestarting", "terminating", "dead"];

function element(parent, className, text = "") {
  const node = parent.appendChild(document.createElement("div"));
  node.className = className;
  node.textContent = text;
  return node;
}

// A frame's layout, and apart from it the words of its title. A plain chart puts its numbers there,
// and as signals they change with no compiling.
function withoutTitle(text) {
  const { title, ...spec } = JSON.parse(text);
  if (!title) return [spec, {}];
  const words = title.text ? title : { text: title };
  spec.title = { ...words };
  for (const key of ["text", "subtitle"].filter((key) => words[key] && !words[key].expr)) {
    spec.title[key] = { expr: `osdg_${key}` };
  }
  return [spec, words];
}

// A saved page passes `fitting`, to lay charts out for its screen.
function render({ model, el, fitting = { embed: vegaEmbed, title: (title) => title } }) {
  const root = element(el, "osdg-figure mathjax_ignore tex2jax_ignore");
  const chart = element(root, "osdg-chart");
  const pending = element(root, "osdg-pending");
  const error = element(root, "osdg-error");
  const caption = element(root, "osdg-caption");
  const texts = element(root, "osdg-texts");
  error.setAttribute("role", "alert");
  let shown = null;
  let embedded = null;
  let painting = false;
  let timer = null;
  let minScale = 1;

  function signals(spec, words) {
    const keys = ["text", "subtitle"].filter((key) => spec.title?.[key]?.expr === `osdg_${key}`);
    return keys.map((key) => ({ name: `osdg_${key}`, value: fitting.title(words)[key] }));
  }

  function sameLayout(frame) {
    if (!embedded || !frame.spec) return false;
    const layout = (each) => JSON.stringify(withoutTitle(each.spec)[0]);
    return frame.spec === shown.spec || layout(frame) === layout(shown);
  }

  async function embed(frame) {
    embedded?.finalize();
    embedded = null;
    if (!frame.spec) return chart.replaceChildren();
    const [spec, words] = withoutTitle(frame.spec);
    spec.params = [...(spec.params ?? []), ...signals(spec, words)];
    spec.datasets ??= {};
    for (const [name, rows] of Object.entries(frame.tables)) spec.datasets[name] = JSON.parse(rows);
    // Drawn aside and swapped in, so that the page never jumps.
    const holder = document.createElement("div");
    const actions = { export: true, source: false, compiled: false, editor: false };
    embedded = await fitting.embed(holder, spec, { renderer: "svg", actions, scaleFactor: 2 });
    embedded.view.addEventListener("click", (_, item) => {
      if (item?.datum && item.mark.role === "mark") model.send({ click: { ...item.datum } });
    });
    const sizes = [...holder.querySelectorAll("text")].map((text) => text.getAttribute("font-size"));
    minScale = Math.min(1, MIN_FONT / sizes.reduce((least, size) => Math.min(least, parseFloat(size)), 13));
    chart.replaceChildren(holder);
  }

  async function update(frame) {
    const used = new Set(embedded.vgSpec.data.map((source) => source.name));
    for (const [name, rows] of Object.entries(frame.tables)) {
      if (used.has(name) && rows !== shown.tables[name]) embedded.view.data(name, JSON.parse(rows));
    }
    if (frame.spec !== shown.spec) {
      for (const { name, value } of signals(...withoutTitle(frame.spec))) embedded.view.signal(name, value);
    }
    // A canvas repaints in half the time. SVG, which is sharper and can be read aloud, returns at rest.
    const { view } = embedded;
    await (frame.dragged ? view.renderer("canvas") : view.renderer("svg").resize()).runAsync();
  }

  async function paint(frame) {
    error.textContent = frame.error ?? "";
    try {
      await (sameLayout(frame) ? update(frame) : embed(frame));
    } catch (failure) {
      error.textContent = `The chart could not be drawn: ${failure.message}`;
    }
    const picture = chart.querySelector(".marks");
    const width = parseFloat(picture?.style.width || picture?.getAttribute("width"));
    if (picture) picture.style.minWidth = `${minScale * width}px`;
    shown = frame;
    chart.classList.toggle("osdg-stale", Boolean(frame.error));
    caption.textContent = frame.caption;
    pending.textContent = frame.pending ? `Pending: ${frame.pending}…` : "";
    texts.replaceChildren();
    for (const [heading, text] of frame.texts) {
      const passage = element(texts, "osdg-passage");
      element(passage, "osdg-heading", heading);
      element(passage, "osdg-text", text);
    }
    root.dataset.serial = frame.serial ?? 0;
    if (frame.pending) {
      timer = setTimeout(() => model.send({ next: frame.serial }), frame.stage ? 0 : REST_MS);
    }
  }

  // Frames that arrive during a paint are dropped, all but the last.
  async function refresh() {
    clearTimeout(timer);
    if (painting) return;
    painting = true;
    while (shown !== model.get("frame")) await paint(model.get("frame"));
    painting = false;
  }

  // Without this, the controls would still move over a chart that no longer follows them.
  function freeze() {
    const controls = root.closest(".osdg-panel, .osdg-table")?.querySelectorAll(CONTROLS);
    if (!controls?.length) return;
    for (const bar of controls) bar.inert = true;
    pending.textContent = "";
    error.textContent = "The kernel has stopped. Run the notebook again to move the controls.";
  }
  const kernel = model.widget_manager?.kernel;
  kernel?.statusChanged?.connect((_, status) => GONE.includes(status) && freeze());
  kernel?.disposed?.connect(freeze);

  model.on("change:frame", refresh);
  refresh();
  return () => {
    model.off("change:frame", refresh);
    clearTimeout(timer);
    embedded?.finalize();
  };
}

export default { render };
