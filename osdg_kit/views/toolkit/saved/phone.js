// Paints a chart on a saved page, and lays it out again for a narrow screen. There, parts go
// one above another, legends go underneath, titles wrap, and plots shrink until they fit. Type
// keeps its size. A view may say what else is to change, with `charts.on_phone`, and a table
// NAME_phone takes the place of NAME.

const PHONE = 660;
const MAX_ATTEMPTS = 3;
const MIN_WIDTH = 110;
const MIN_CELL = 22;
const MAX_SQUARE_CELL = 34;
const NAMES = { labelLimit: 175, labelFontSize: 12 };
// Where a chart has asked for less room than usual, as a matrix does.
const SHORT_NAMES = {
  ...NAMES,
  labelLimit: 126,
  // Long names often differ only at the end, in a persona.
  labelExpr: "length(datum.label) > 25 ? slice(datum.label, 0, 7) + '…' + slice(datum.label, -11) : datum.label",
};
// Parts that share their rows with one this narrow are the columns of a table, and stay side by side.
const COLUMN = 60;
const ruler = document.createElement("canvas").getContext("2d");

function wrapped(text, font, room) {
  if (typeof text !== "string" && !Array.isArray(text)) return text;
  ruler.font = `${font} Arial, "Liberation Sans", sans-serif`;
  const lines = [];
  for (const word of [text].flat().join(" ").split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && ruler.measureText(longer).width <= room) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

function wrappedTitle(title, room) {
  const { text, subtitle, ...rest } = title.text ? title : { text: title };
  return {
    ...rest,
    frame: "bounds",
    anchor: "start",
    text: wrapped(text, `bold ${rest.fontSize ?? 16}px`, room),
    subtitle: wrapped(subtitle, `${rest.subtitleFontSize ?? 13}px`, room),
  };
}

const partsOf = (view) => view.hconcat ?? view.vconcat ?? view.concat;
const views = (spec) => [spec, ...(partsOf(spec) ?? spec.layer ?? []).flatMap(views)];
// The y encodings in a part that have a row for each name.
const rowsOf = (part) =>
  views(part)
    .map((view) => view.encoding?.y)
    .filter((y) => ["nominal", "ordinal"].includes(y?.type));
const isNamed = (y) => y.axis !== null && y.axis?.labels !== false;
const isTableColumn = (part) => (part.width?.step ?? part.width) <= COLUMN && !rowsOf(part).some(isNamed);

// Puts a view's parts one above another. Each then needs the names that it took from a neighbour.
function stack(view) {
  const parts = partsOf(view);
  const named = view.hconcat && rowsOf(parts[0]).find(isNamed);
  if (named) {
    const unnamed = parts.map(rowsOf).filter((axes) => !axes.some(isNamed)).flat();
    if (unnamed.length && parts.some(isTableColumn)) return;
    for (const y of unnamed) {
      if (y.type === "nominal") Object.assign(y, { axis: named.axis, title: null });
    }
  }
  delete view.hconcat;
  delete view.vconcat;
  Object.assign(view, { concat: parts, columns: 1, spacing: 20 });
}

function merge(target, changes) {
  for (const [key, change] of Object.entries(changes ?? {})) {
    const deep = change?.constructor === Object && target[key]?.constructor === Object;
    if (deep) merge(target[key], change);
    else target[key] = change;
  }
}

function narrow(spec, room) {
  const below = { orient: "bottom", direction: undefined, columns: 1 };
  const config = (spec.config ??= {});
  config.padding = 4;
  config.axisY = { ...config.axisY, ...NAMES };
  config.legend = { ...config.legend, ...below };
  config.legend.layout = { bottom: { direction: "vertical" } };
  for (const view of views(spec)) {
    merge(view, view.usermeta?.phone);
    if (spec.datasets[`${view.data?.name}_phone`]) view.data.name += "_phone";
    if (partsOf(view)) stack(view);
    // Stacked plots line up, so one with no names of its own begins after its neighbours'.
    const indented = rowsOf(spec).some(isNamed) && !rowsOf(view).some(isNamed);
    if (view.title) view.title = wrappedTitle(view.title, room - (indented ? SHORT_NAMES.labelLimit : 0));
    if (view.encoding?.column && !view.encoding.row) {
      view.encoding.row = view.encoding.column;
      delete view.encoding.column;
    }
    for (const [channel, field] of Object.entries(view.encoding ?? {})) {
      if (field?.legend) Object.assign(field.legend, below);
      if (channel === "y" && field.axis) Object.assign(field.axis, field.axis.labelLimit < 200 ? SHORT_NAMES : NAMES);
      if (channel === "x" && field.axis?.labelAngle === -45) field.axis.labelAngle = -90;
    }
  }
}

// The views that have a row of the screen to themselves, each with the scene's group that draws it.
function rows(view, group) {
  if (!view.concat) return [[view, group]];
  const inner = group.items.filter((mark) => mark.marktype === "group" && mark.role === "scope");
  return view.concat.flatMap((part, k) => rows(part, inner[k].items[0]));
}

// Narrows a plot by `excess` pixels. Says whether it could.
function shrink(view, excess, drawn) {
  if (view.hconcat || view.usermeta?.phone?.width) return false;
  const cell = view.width?.step;
  const upright = views(view).some((each) => each.encoding?.x?.axis?.labelAngle === -90);
  if (cell > MIN_CELL && (upright || cell <= MAX_SQUARE_CELL)) {
    view.width = { step: Math.max(MIN_CELL, Math.floor(cell * (1 - excess / drawn))) };
    return true;
  }
  const sized = views(view).filter((each) => each.width > MIN_WIDTH);
  for (const each of sized) each.width = Math.max(MIN_WIDTH, each.width - Math.ceil(excess));
  return sized.length > 0;
}

const isMatrix = (view) => view.hconcat || view.usermeta?.phone?.width || views(view).some((each) => each.width?.step);

// The width into which a chart in `el` must be laid out again, or 0 if it is wide enough as it is.
function narrowRoom(el) {
  const room = el.clientWidth - 8;
  return room > 0 && room < PHONE ? room : 0;
}

// Labels do not shrink with their plot, so the chart is drawn, measured and narrowed a few times.
async function narrowed(holder, spec, options, room) {
  narrow(spec, room - 4);
  for (let attempt = 1; ; attempt++) {
    const embedded = await vegaEmbed(holder, spec, options);
    const wholeWidth = holder.querySelector("svg.marks").getAttribute("width") - 8;
    const drawn = rows(spec, embedded.view.scenegraph().root.items[0]);
    const left = Math.min(...drawn.map(([, group]) => group.bounds.x1));
    const tooWide = [];
    for (const [view, group] of drawn) {
      const width = view === spec ? wholeWidth : group.bounds.x2 - left;
      if (width > room) tooWide.push({ view, excess: width - room, plotWidth: group.width });
    }
    // Only a table or a matrix has a reason to scroll.
    holder.toggleAttribute("data-matrix", tooWide.length > 0 && tooWide.every(({ view }) => isMatrix(view)));
    if (attempt === MAX_ATTEMPTS) return embedded;
    const shrunk = tooWide.map(({ view, excess, plotWidth }) => shrink(view, excess, plotWidth));
    if (!shrunk.includes(true)) return embedded;
    embedded.finalize();
  }
}

// How the painter is to embed a chart, and to set its title.
function fitting(room) {
  return {
    title: (title) => (room ? wrappedTitle(title, room - 4) : title),
    async embed(holder, spec, options) {
      let embedded;
      if (room) embedded = await narrowed(holder, spec, options, room);
      else embedded = await vegaEmbed(holder, spec, options);
      const { view } = embedded;
      // A finger cannot hover, so a tap shows the tooltip.
      view.addEventListener("click", (event, item) => view.tooltip()(view, event, item, item?.tooltip));
      return embedded;
    },
  };
}

// Returns a function that paints a frame in `el`. When the screen turns, it is laid out again.
function figure(el, clicked = () => {}) {
  let frame, repaint, dispose, room;
  let serial = 0;
  // This stands in for the widget's model, so that the notebook's painter works unchanged.
  const model = {
    get: () => frame,
    on: (_, listener) => (repaint = listener),
    off: () => {},
    send: (message) => clicked(message.click),
  };
  function layOut() {
    dispose?.();
    el.replaceChildren();
    room = narrowRoom(el);
    dispose = render({ model, el, fitting: fitting(room) });
  }
  addEventListener("resize", () => {
    if (frame && narrowRoom(el) !== room) layOut();
  });
  return (next) => {
    serial += 1;
    frame = { ...next, serial };
    el.dataset.asked = serial;
    if (dispose) repaint();
    else layOut();
  };
}

// A finger never leaves a mark as a mouse does, so Vega would keep its tooltip up for good.
for (const action of ["pointerdown", "pointercancel", "scroll"]) {
  const hide = () => document.getElementById("vg-tooltip-element")?.classList.remove("visible");
  addEventListener(action, hide, { capture: true, passive: true });
}
