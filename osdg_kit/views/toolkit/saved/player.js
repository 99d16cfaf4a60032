// Plays a recording. Follows canvas.js and phone.js. All text enters through textContent.

// Returns a function that says something beside the last tap in `root`, until the next one.
function bubble(root) {
  const note = child(root, "div", "", "osdg-bubble");
  note.setAttribute("role", "status");
  let x, y;
  const tapped = (event) => {
    const box = root.getBoundingClientRect();
    x = (event.clientX - box.left) / box.width;
    y = (event.clientY - box.top) / box.height;
    note.textContent = "";
  };
  root.addEventListener("click", tapped, { capture: true });
  root.addEventListener("input", () => (note.textContent = ""));
  return (words) => {
    note.textContent = words;
    // Above the finger, and never past either side.
    Object.assign(note.style, { left: `${100 * x}%`, top: `${100 * y}%`, translate: `${-100 * x}% -100%` });
  };
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(text).json();
}

// The data in a file from `page.side_file`. A script, unlike fetch, also works with no server.
function fetched(src) {
  return new Promise((resolve, reject) => {
    const script = Object.assign(child(document.head, "script"), { onerror: reject });
    script.onload = () => resolve(unpack(script.recording));
    script.src = src;
  });
}

// A frame as the painter takes it. In a chart that can be clicked, each row has its number.
function assemble(stored, parts) {
  const part = (number) => JSON.parse(parts[number]);
  const { setting, ...numbers } = stored;
  const frame = Object.fromEntries(Object.entries(numbers).map(([key, n]) => [key, part(n)]));
  let mark = 0;
  for (const [name, table] of Object.entries(frame.tables)) {
    const columns = Object.entries(table).map(([key, number]) => [key, part(number)]);
    const rows = [];
    for (const [key, values] of columns) {
      for (const [i, value] of values.entries()) {
        rows[i] ??= {};
        rows[i][key] = value;
      }
    }
    if (frame.clicks) {
      for (const row of rows) row._mark = mark++;
    }
    frame.tables[name] = JSON.stringify(rows);
  }
  return frame;
}

// Each builder adds a control that calls `choose` with the place of a stop. It returns a function
// that shows the control at one place, given the places that it can reach from there.

// Calls `moved` with a slider's new value, or `undo` if the move was not meant. A browser moves a
// slider as soon as a finger lands on it, though the finger may have come to scroll the page. So a
// touch counts only once it has gone sideways, or has lifted where it landed.
function onSlide(input, moved, undo) {
  const SLACK = 8; // pixels
  let gesture = "drag"; // or "undecided", or "scroll"
  let start, heldBack;
  const listen = (name, listener) => input.addEventListener(name, listener, { passive: true });
  listen("touchstart", (event) => {
    gesture = "undecided";
    start = event.targetTouches[0];
    heldBack = null;
  });
  listen("touchmove", (event) => {
    if (gesture !== "undecided") return;
    const across = Math.abs(event.targetTouches[0].clientX - start.clientX);
    const down = Math.abs(event.targetTouches[0].clientY - start.clientY);
    if (Math.max(across, down) >= SLACK) gesture = down > across ? "scroll" : "drag";
  });
  listen("touchend", () => {
    if (gesture === "undecided" && heldBack !== null) moved(heldBack);
    gesture = "drag";
  });
  listen("touchcancel", () => (gesture = "drag"));
  listen("input", () => {
    if (gesture === "drag") return moved(input.value);
    heldBack = input.value;
    undo();
  });
}

function slider(label, control, choose) {
  label.className = "osdg-slider";
  const input = Object.assign(child(label, "input"), { type: "range" });
  const lower = child(label, "button", "−");
  const output = child(label, "output");
  const raise = child(label, "button", "+");
  lower.setAttribute("aria-label", `Lower ${control.label}`);
  raise.setAttribute("aria-label", `Raise ${control.label}`);
  // As wide as its longest value, so that the buttons stay under the finger.
  output.style.minWidth = `${Math.max(...control.words.map((words) => words.length))}ch`;
  input.max = control.stops.length - 1;
  input.setAttribute("aria-label", control.label);
  let here, open;
  const move = (step) => choose(open[open.indexOf(here) + step] ?? here, true);
  lower.addEventListener("click", () => move(-1));
  raise.addEventListener("click", () => move(1));
  const nearest = (value) => least(open, (place) => [Math.abs(place - value)]);
  onSlide(
    input,
    (value) => choose(nearest(value), true),
    () => (input.value = here),
  );
  input.addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    move(step);
  });
  return (place, places) => {
    here = place;
    open = places;
    input.value = place;
    output.textContent = control.words[place];
    input.setAttribute("aria-valuetext", control.words[place]);
  };
}

function menu(label, control, choose) {
  const select = child(label, "select");
  select.append(...control.words.map((words) => new Option(words)));
  select.addEventListener("change", () => choose(select.selectedIndex));
  return (place) => (select.selectedIndex = place);
}

function checkbox(label, control, choose) {
  const input = Object.assign(document.createElement("input"), { type: "checkbox" });
  label.prepend(input);
  input.addEventListener("change", () => choose(control.stops.indexOf(Number(input.checked))));
  return (place) => (input.checked = Boolean(control.stops[place]));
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
  const build = { slider, menu, switch: checkbox, chip: checkbox }[control.kind];
  const show = build(label, control, choose);
  label.querySelector("input, select").disabled = control.words.length < 2;
  return (place, places, carried = false) => {
    show(place, places);
    label.classList.toggle("osdg-carried", carried);
  };
}

// The item with the least list of costs. The first cost decides, and the next breaks a tie.
function least(items, costs) {
  const costed = items.map((item) => ({ item, costs: costs(item) }));
  let best = costed[0];
  for (const next of costed) {
    const firstDifference = next.costs.findIndex((cost, k) => cost !== best.costs[k]);
    if (firstDifference >= 0 && next.costs[firstDifference] < best.costs[firstDifference]) best = next;
  }
  return best.item;
}

// Finds the way among the solved settings. A setting is known by its number, a control by its
// index k, and a control's stop by its place among that control's stops.
function pathfinder({ controls, frames, promised }) {
  // For each setting, the place of each control.
  const places = new Map();
  // For each control, its lines. A line is all the solved settings that differ in that control
  // alone, as a map from its place to the setting.
  const lines = controls.map(() => new Map());
  const lineKey = (setting, k) => places.get(setting).with(k, "*").join();
  const line = (setting, k) => lines[k].get(lineKey(setting, k));
  for (const setting of Object.keys(frames).map(Number)) {
    places.set(setting, frames[setting].setting.map((stop, k) => controls[k].stops.indexOf(stop)));
    for (const [k, place] of places.get(setting).entries()) {
      if (!line(setting, k)) lines[k].set(lineKey(setting, k), new Map());
      line(setting, k).set(place, setting);
    }
  }
  const preferred = new Set(promised);
  const isSlider = (k) => controls[k].kind === "slider";
  // Whether a slider's line has every stop that the slider must keep.
  const isComplete = (along, k) => isSlider(k) && controls[k].kept.every((place) => along.has(place));

  // The controls other than k that differ between two settings.
  function others(from, to, k) {
    return [...controls.keys()].filter((j) => j !== k && places.get(from)[j] !== places.get(to)[j]);
  }

  // How bad it is to reach `to` by moving control k, as a list of costs for `least`.
  function costs(from, to, k) {
    const carried = others(from, to, k);
    let distance = 0;
    for (const j of carried) {
      const stops = Math.abs(places.get(from)[j] - places.get(to)[j]);
      distance += isSlider(j) ? stops / controls[j].stops.length : 1;
    }
    const reachable = isSlider(k) ? controls[k].kept.map((place) => line(to, k).get(place)) : [to];
    const wasPromised = reachable.every((setting) => preferred.has(setting));
    return [carried.length, wasPromised ? 0 : 1, distance];
  }

  // The places to which control k can go.
  function open(from, k) {
    const along = line(from, k);
    if (isComplete(along, k)) return [...along.keys()].sort((a, b) => a - b);
    return [...controls[k].stops.keys()];
  }

  // Where control k leads. If that was not solved, as few others as possible are carried along.
  function move(from, k, place) {
    if (line(from, k).has(place)) return line(from, k).get(place);
    const all = [...lines[k].values()];
    let candidates = all.filter((along) => isComplete(along, k));
    if (!candidates.length) candidates = all.filter((along) => along.has(place));
    const nearest = (along) => least([...along.keys()], (stop) => [Math.abs(stop - place)]);
    const ends = candidates.map((along) => along.get(nearest(along)));
    return least(ends, (to) => costs(from, to, k));
  }

  return { places: (setting) => places.get(setting), others, open, move };
}

function play(root, data) {
  const { controls, frames, parts } = data;
  const way = pathfinder(data);
  let at = 0;
  let frame = null;
  let resting;
  // The controls that were carried along, since the reader took hold of control `held`.
  let held, carried;
  const bar = controls.some(({ kind }) => kind !== "fixed") ? child(root, "div", "", "osdg-bar") : null;
  const shows = controls.map((control, k) =>
    addControl(bar, control, (place, dragged) => go(way.move(at, k, place), k, dragged)),
  );
  if (bar) child(bar, "button", "Reset", "osdg-reset").addEventListener("click", () => go(0));
  const fixed = child(root, "div", "", "osdg-fixed");
  const note = child(root, "div", "", "osdg-note");
  note.setAttribute("role", "status");
  note.hidden = !controls.length;
  const say = bubble(root);
  const paint = figure(child(root, "div"), (row) => {
    const number = frame.clicks?.[row._mark];
    if (number in frames) go(number);
    else if (number) say("That was not solved in advance. It needs the notebook.");
  });

  // While the reader works the controls, player.css keeps the caption on a small screen.
  addEventListener("pointerdown", (event) => {
    if (!bar?.contains(event.target)) root.classList.remove("osdg-in-use");
  });

  // Shows a setting. `k` is the control that the reader moved, if they moved one.
  function go(number, k, dragged = false) {
    const moved = !frame || number !== at;
    if (k !== held || !dragged) carried = new Set();
    if (k !== undefined) {
      root.classList.add("osdg-in-use");
      for (const j of way.others(at, number, k)) carried.add(j);
    }
    at = number;
    held = k;
    for (const [j, place] of way.places(at).entries()) shows[j](place, way.open(at, j), carried.has(j));
    // Typed text follows the menu that fills it in, so that is not worth a note.
    const mentioned = [...carried].filter((j) => controls[j].kind !== "fixed" || controls[k].kind !== "menu");
    const names = [...new Set(mentioned.map((j) => controls[j].label))].join(", ");
    const words = names
      ? `${names} moved too, to the nearest setting solved in advance.`
      : "Controls stop only at settings solved in advance.";
    if (note.textContent !== words) note.textContent = words;
    note.classList.toggle("osdg-carried", Boolean(names));
    if (!moved) return;
    frame = assemble(frames[at], parts);
    fixed.textContent = frame.fixed.map((words) => `${words} (needs the notebook to change)`).join("\n");
    paint({ ...frame, dragged });
    clearTimeout(resting);
    if (dragged) resting = setTimeout(() => paint(frame), REST_MS);
  }
  go(0);
}

function begin(root, data) {
  if (data.matrix) explore(root, data);
  else play(root, data);
}

// On a page of many panels, each has a script of its own, which is fetched as it nears the screen.
const nearing = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      nearing.unobserve(target);
      fetched(target.dataset.src).then(
        (data) => begin(target, data),
        () => (target.textContent = "This panel did not load. Reload the page."),
      );
    }
  },
  { rootMargin: "600px" },
);

for (const root of document.querySelectorAll(".osdg-saved")) {
  if (root.dataset.src) nearing.observe(root);
  else if (root.dataset.recording) unpack(root.dataset.recording).then((data) => begin(root, data));
}
