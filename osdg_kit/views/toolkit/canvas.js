// Everything that a user or a model wrote enters the page through textContent or through Vega.

// Slow work waits for the reader's hand to rest, and then goes on stage after stage.
const REST_MS = 250;
// A chart shrinks to fit until its smallest labels are this size, and then scrolls.
const MIN_FONT = 11;
// The longest side of a chart, as in pictures.py. A value far outside its axis stretches the chart.
const MAX_PIXELS = 50000;
const FAILED = "The chart could not be drawn";
const NOTHING = "There is nothing to draw: the data are empty, or not finite numbers.";
const CONTROLS = ".osdg-controls, .osdg-surface";
const GONE = ["restarting", "autorestarting", "terminating", "dead"];

function child(parent, tag, text = "", className = "") {
  const node = parent.appendChild(document.createElement(tag));
  return Object.assign(node, { textContent: text, className });
}

// Writes only a change, since a screen reader reads the text out whenever it is set.
function announce(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Returns a frame's layout and, separately, the words of its title. A plain chart puts its numbers
// there, so the words become Vega signals, which can change without the chart being compiled again.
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

// The labels along each axis that takes its order from the data. Vega keeps their old order when
// the data is swapped, so other labels make another layout.
function unsortedLabels(frame) {
  const fields = [];
  JSON.parse(frame.spec, (_, part) => {
    if (part?.sort === null) fields.push(part.field);
    return part;
  });
  if (!fields.length) return "";
  const rows = Object.values(frame.tables).flatMap((table) => JSON.parse(table));
  const labels = (field) => [...new Set(rows.map((row) => row[field]))];
  return JSON.stringify(fields.map(labels));
}

// ipywidgets lets a reader type beside a slider of fixed stops, and then ignores what was typed. So
// this sends it to the panel, which moves the slider. Returns a function that stops listening.
function sendTypedStops(root, model) {
  let readout = null;
  let before = "";
  function begin({ target }) {
    if (readout || !target.matches?.(".osdg-stops .widget-readout")) return;
    if (target.closest(".osdg-panel") !== root.closest(".osdg-panel")) return;
    readout = target;
    before = target.textContent;
  }
  function finish(event) {
    if (!readout || (event.type === "keydown" && event.key !== "Enter")) return;
    if (event.type === "pointerdown" && event.target === readout) return;
    const slider = readout.closest(".osdg-stops");
    model.send({ typed: readout.textContent, control: [...slider.parentNode.children].indexOf(slider) });
    // If the slider moves, it writes its new value here.
    readout.textContent = before;
    readout = null;
  }
  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  document.addEventListener("beforeinput", begin, options);
  for (const name of ["keydown", "focusout", "pointerdown"]) document.addEventListener(name, finish, options);
  return () => listening.abort();
}

// A saved page passes `fitting`, to lay charts out for its screen.
function render({ model, el, fitting = { embed: vegaEmbed, title: (title) => title } }) {
  const root = child(el, "div", "", "osdg-figure mathjax_ignore tex2jax_ignore");
  const chart = child(root, "div", "", "osdg-chart");
  const pending = child(root, "div", "", "osdg-pending");
  const error = child(root, "div", "", "osdg-error");
  const caption = child(root, "div", "", "osdg-caption");
  const texts = child(root, "div", "", "osdg-texts");
  error.setAttribute("role", "alert");
  // A chart with no caption has its numbers in its title, which a screen reader gets from here.
  const spoken = child(root, "div", "", "osdg-spoken");
  for (const live of [caption, spoken]) live.setAttribute("aria-live", "polite");
  let newest = null;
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
    if (!embedded || !frame.spec || unsortedLabels(frame) !== unsortedLabels(shown)) return false;
    const layout = (each) => JSON.stringify(withoutTitle(each.spec)[0]);
    return frame.spec === shown.spec || layout(frame) === layout(shown);
  }

  async function embed(frame) {
    const old = embedded;
    embedded = null;
    old?.finalize();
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
    let smallestFont = 13;
    for (const text of holder.querySelectorAll("text")) {
      smallestFont = Math.min(smallestFont, parseFloat(text.getAttribute("font-size")));
    }
    minScale = Math.min(1, MIN_FONT / smallestFont);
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
    if (frame.dragged) view.renderer("canvas");
    else view.renderer("svg").resize();
    await view.runAsync();
  }

  // Draws the chart, and returns what is wrong with it, if anything.
  async function draw(frame) {
    if (sameLayout(frame)) await update(frame);
    else await embed(frame);
    const picture = chart.querySelector(".marks");
    if (!picture) return "";
    const side = (name) => parseFloat(picture.getAttribute(name));
    const width = parseFloat(picture.style.width) || side("width");
    const longest = picture.matches("svg") ? Math.max(width, side("height")) : 0;
    if (longest > MAX_PIXELS) {
      await embed({});
      // Vega can give a chart of no data the largest size that there is.
      return longest < Number.MAX_VALUE ? `${FAILED}: a value lies far outside its axis.` : NOTHING;
    }
    picture.style.minWidth = `${minScale * width}px`;
    // A figure with words of its own may be empty on purpose.
    const hasWords = frame.caption || frame.pending;
    const isEmpty = picture.matches("svg") && !picture.querySelector(".role-mark > *");
    return isEmpty && !hasWords ? NOTHING : "";
  }

  async function paint(frame) {
    let fault;
    try {
      fault = await draw(frame);
    } catch (failure) {
      fault = `${FAILED}: ${failure?.message ?? failure}`;
      await embed({});
    }
    error.textContent = frame.error || fault;
    chart.classList.toggle("osdg-stale", Boolean(frame.error));
    announce(caption, frame.caption ?? "");
    let title = {};
    if (frame.spec && !frame.caption && !fault) title = withoutTitle(frame.spec)[1];
    const titleLines = [title.text, title.subtitle].flat().filter((line) => typeof line === "string");
    announce(spoken, titleLines.join(" "));
    pending.textContent = frame.pending ? `Pending: ${frame.pending}…` : "";
    texts.replaceChildren();
    for (const [heading, text] of frame.texts ?? []) {
      const passage = child(texts, "div", "", "osdg-passage");
      child(passage, "div", heading, "osdg-heading");
      child(passage, "div", text, "osdg-text");
    }
    root.dataset.serial = frame.serial ?? 0;
    if (frame.pending && frame === newest) {
      timer = setTimeout(() => model.send({ next: frame.serial }), frame.stage ? 0 : REST_MS);
    }
  }

  // Frames that arrive during a paint are dropped, all but the newest. So is one that comes late,
  // and the empty one that a widget holds until its first.
  async function refresh() {
    const frame = model.get("frame");
    if (!Object.keys(frame ?? {}).length || frame.serial < newest?.serial) return;
    newest = frame;
    clearTimeout(timer);
    if (painting) return;
    painting = true;
    while (shown !== newest) {
      const next = newest;
      await paint(next).catch((failure) => (error.textContent = `The panel could not be drawn: ${failure}`));
      shown = next;
    }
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
  // No part of anywidget's specification, so pyproject.toml has a ceiling on its version.
  const kernel = model.widget_manager?.kernel;
  kernel?.statusChanged?.connect((_, status) => {
    if (GONE.includes(status)) freeze();
  });
  kernel?.disposed?.connect(freeze);

  const stopListening = sendTypedStops(root, model);

  model.on("change:frame", refresh);
  refresh();
  return () => {
    stopListening();
    model.off("change:frame", refresh);
    clearTimeout(timer);
    embedded?.finalize();
  };
}

export default { render };
