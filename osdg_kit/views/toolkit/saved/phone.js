// Lays a chart out again for a narrow screen: parts go one above another, legends go underneath,
// titles wrap, and plots narrow until the whole fits. Type keeps its size.

const PHONE = 700;
const MIN_PLOT = 130;
const NAME_LIMIT = 125;
const LAYOUTS = ["layer", "hconcat", "vconcat", "concat"];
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

// Every view of a chart, the chart itself first.
function views(spec) {
  return [spec, ...LAYOUTS.flatMap((key) => spec[key] ?? []).flatMap(views)];
}

// Parts that take their rows' names from a neighbour are the columns of one table.
function isTable(parts) {
  const unnamed = ({ encoding }) => {
    const y = encoding?.y;
    return ["nominal", "ordinal"].includes(y?.type) && (y.axis === null || y.axis?.labels === false);
  };
  return parts.slice(1).some((part) => views(part).some(unnamed));
}

function narrowed(spec, room) {
  const config = (spec.config ??= {});
  config.padding = 4;
  config.axisY = { ...config.axisY, labelLimit: NAME_LIMIT };
  config.legend = { ...config.legend, orient: "bottom", direction: "vertical" };
  config.legend.layout = { bottom: { direction: "vertical" } };
  for (const view of views(spec)) {
    if (view.hconcat && !isTable(view.hconcat)) {
      view.vconcat = view.hconcat;
      delete view.hconcat;
    }
    if (view.title) view.title = wrappedTitle(view.title, room - 12);
    for (const [channel, field] of Object.entries(view.encoding ?? {})) {
      if (field?.legend) Object.assign(field.legend, { orient: "bottom", direction: "vertical", columns: undefined });
      if (channel === "y" && field.axis?.labelLimit) field.axis.labelLimit = NAME_LIMIT;
    }
  }
  return spec;
}

// How the painter is to embed a chart in `el`, and to set a title.
function fitting(el) {
  const room = el.clientWidth;
  if (!room || innerWidth > PHONE) return undefined;
  return {
    title: (title) => wrappedTitle(title, room - 12),
    async embed(holder, wide, options) {
      const spec = narrowed(wide, room);
      // A table or a matrix keeps its columns, and may scroll.
      holder.toggleAttribute("data-matrix", views(spec).some((view) => view.hconcat || view.width?.step));
      if (!spec.vconcat && !spec.hconcat) spec.width ??= 300;
      for (let tries = 3; ; tries--) {
        const embedded = await vegaEmbed(holder, spec, options);
        const excess = holder.querySelector("svg.marks").getAttribute("width") - room;
        const plots = views(spec).filter((view) => view.width > MIN_PLOT);
        if (excess <= 0 || !tries || !plots.length || views(spec).some((view) => view.hconcat)) return embedded;
        embedded.finalize();
        const widest = Math.max(...plots.map((view) => view.width)) - excess;
        for (const view of plots) view.width = Math.max(MIN_PLOT, Math.min(view.width, widest));
      }
    },
  };
}
