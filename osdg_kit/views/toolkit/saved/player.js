// Plays a recording. Follows canvas.js and phone.js. All text enters through textContent.

function child(parent, tag, text = "", className = "") {
  const node = parent.appendChild(document.createElement(tag));
  return Object.assign(node, { textContent: text, className });
}

// Paints `frame` in `el`, and returns a function that paints another.
function figure(el, frame, clicked = () => {}) {
  let repaint;
  const model = {
    get: () => frame,
    on: (_, listener) => (repaint = listener),
    send: (message) => clicked(message.click),
  };
  render({ model, el, fitting: fitting(el) });
  return (next) => {
    frame = next;
    repaint();
  };
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(text).json();
}

// A frame as the painter takes it. In a chart that can be clicked, each row has its number.
function assemble(stored, parts) {
  const part = (number) => JSON.parse(parts[number]);
  const { setting, ...numbers } = stored;
  const frame = Object.fromEntries(Object.entries(numbers).map(([key, n]) => [key, part(n)]));
  let mark = 0;
  for (const [name, table] of Object.entries(frame.tables)) {
    const columns = Object.entries(table).map(([key, number]) => [key, part(number)]);
    const rows = (columns[0]?.[1] ?? []).map((_, i) => {
      const row = frame.clicks ? { _mark: mark++ } : {};
      for (const [key, values] of columns) row[key] = values[i];
      return row;
    });
    frame.tables[name] = JSON.stringify(rows);
  }
  return frame;
}

// Each builder adds a control that calls `choose` with the place of a stop. It returns a function
// that shows the control at one place, given the places that are open from there.

function slider(label, control, choose) {
  label.className = "osdg-slider";
  const input = Object.assign(child(label, "input"), { type: "range" });
  const output = child(label, "output");
  const ticks = child(label, "datalist");
  input.max = control.stops.length - 1;
  input.setAttribute("aria-label", control.label);
  input.setAttribute("list", (ticks.id = `osdg-ticks-${document.querySelectorAll("datalist").length}`));
  let here, open;
  input.addEventListener("input", () => {
    const distance = (place) => Math.abs(place - input.value);
    choose(open.reduce((best, place) => (distance(place) < distance(best) ? place : best)), true);
  });
  input.addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    choose(open[open.indexOf(here) + step] ?? here, true);
  });
  return (place, places, marked) => {
    [here, open] = [place, places];
    Object.assign(input, { value: place, disabled: places.length < 2 });
    input.setAttribute("aria-valuetext", (output.textContent = control.words[place]));
    if (ticks.dataset.at !== `${marked}`) ticks.replaceChildren(...marked.map((at) => new Option("", at)));
    ticks.dataset.at = marked;
  };
}

function menu(label, control, choose) {
  const select = child(label, "select");
  select.append(...control.words.map((words) => new Option(words)));
  select.addEventListener("change", () => choose(select.selectedIndex));
  return (place, places) => {
    for (const option of select.options) option.disabled = !places.includes(option.index);
    Object.assign(select, { selectedIndex: place, disabled: places.length < 2 });
  };
}

function checkbox(label, control, choose) {
  const input = Object.assign(document.createElement("input"), { type: "checkbox" });
  label.prepend(input);
  input.addEventListener("change", () => choose(control.stops.indexOf(Number(input.checked))));
  return (place, places) => {
    Object.assign(input, { checked: Boolean(control.stops[place]), disabled: places.length < 2 });
  };
}

function addControl(bar, control, choose) {
  if (control.kind === "fixed") return () => {};
  let parent = bar;
  if (control.kind === "chip") {
    parent = [...bar.children].find((group) => group.dataset.name === control.name);
    parent ??= child(bar, "div", control.label, "osdg-group");
    parent.dataset.name = control.name;
  }
  const label = child(parent, "label");
  label.dataset.control = control.name;
  child(label, "span", control.kind === "chip" ? control.words[0] : control.label);
  return ({ slider, menu }[control.kind] ?? checkbox)(label, control, choose);
}

function play(root, { controls, frames, parts }) {
  // A line is all the solved settings that differ in one control alone.
  const lineOf = (setting, k) => `${setting.with(k, "*")}`;
  const lines = new Map();
  for (const [number, { setting }] of Object.entries(frames)) {
    for (const [k, control] of controls.entries()) {
      if (!lines.has(lineOf(setting, k))) lines.set(lineOf(setting, k), new Map());
      lines.get(lineOf(setting, k)).set(control.stops.indexOf(setting[k]), number);
    }
  }
  const line = (number, k) => lines.get(lineOf(frames[number].setting, k));
  const offered = [...controls.keys()].filter((k) => controls[k].kind !== "fixed");
  const free = (number) => offered.filter((k) => line(number, k).size > 1);
  const movable = offered.filter((k) => controls[k].stops.length > 1).length;
  const stuck = new Set(Object.keys(frames).filter((n) => free(n).length < movable));

  let at = 0;
  let frame = null;
  let serial = 0;
  let resting;
  const bar = offered.length ? child(root, "div", "", "osdg-bar") : null;
  const shows = controls.map((control, k) =>
    addControl(bar, control, (place, dragged) => go(line(at, k).get(place) ?? at, dragged)),
  );
  if (bar) child(bar, "button", "Reset").addEventListener("click", () => go(0));
  const fixed = child(root, "div", "", "osdg-fixed");
  const note = child(root, "div", "", "osdg-note");
  const holder = child(root, "div");
  note.hidden = !controls.length;
  let paint = (first) => (paint = figure(holder, first, clicked));

  function clicked(row) {
    const number = frame.clicks?.[row._mark];
    if (number in frames) go(number);
    else if (number) note.textContent = "That click was not solved in advance. It needs the notebook.";
  }

  function go(number, dragged = false) {
    const moved = !frame || `${number}` !== at;
    at = `${number}`;
    for (const k of offered) {
      const open = [...line(at, k).keys()].sort((a, b) => a - b);
      const marked = open.filter((place) => !stuck.has(line(at, k).get(place)));
      const place = controls[k].stops.indexOf(frames[at].setting[k]);
      shows[k](place, open, marked.length < open.length ? marked : []);
    }
    const names = new Set(free(at).map((k) => controls[k].label));
    note.textContent = stuck.has(at)
      ? `From here only ${[...names].join(", ") || "Reset"} can move. A tick mark or Reset frees the rest.`
      : "Controls stop only at settings solved in advance.";
    if (!moved) return;
    frame = { ...assemble(frames[at], parts), serial: ++serial };
    fixed.textContent = frame.fixed.map((words) => `${words} (needs the notebook to change)`).join("\n");
    paint({ ...frame, dragged });
    clearTimeout(resting);
    if (dragged) resting = setTimeout(() => paint(frame), REST_MS);
  }
  go(0);
}

// On a page of many panels, each has a script of its own, which is fetched as it nears the screen.
// A script, unlike fetch, also works in a folder that no server serves.
const nearing = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting) continue;
      nearing.unobserve(target);
      const script = Object.assign(document.createElement("script"), { src: target.dataset.src });
      script.onload = async () => play(target, await unpack(script.recording));
      script.onerror = () => (target.textContent = "This panel did not load. Reload the page.");
      document.head.append(script);
    }
  },
  { rootMargin: "600px" },
);

for (const root of document.querySelectorAll(".osdg-saved")) {
  if (root.dataset.src) nearing.observe(root);
  else unpack(root.dataset.recording).then((data) => play(root, data));
}
