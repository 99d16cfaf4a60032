// A matrix in which every cell can be read, whatever the size of the pool. Follows phone.js.

// Returns a function that marks the cell [i, j], and shows a caption and passages under it.
// `data` is from `layouts.verdicts_for_page`, or like it.
function matrix(el, data, clicked) {
  if (!data.frame) return bitmap(el, data, clicked);
  const paint = figure(el, ({ i, j }) => clicked?.(i, j));
  const cells = JSON.parse(data.frame.tables.cells);
  return ([i, j] = [], words = {}) => {
    for (const cell of cells) cell.marked = cell.i === i && cell.j === j;
    paint({ ...data.frame, tables: { cells: JSON.stringify(cells) }, ...words });
  };
}

// As `matrix`, for a large pool. Vega would make an element of each cell, so here a cell is one
// pixel of a stretched picture.
function bitmap(el, data, clicked) {
  const count = data.cells.length;
  const holder = child(el, "div", "", "osdg-bitmap");
  child(holder, "b", data.title);
  child(holder, "p", data.subtitle);
  const plot = child(holder, "div");
  const canvas = Object.assign(child(plot, "canvas"), { width: count, height: count });
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", `${data.title}. ${data.subtitle}`);
  const pen = canvas.getContext("2d");
  for (const [i, row] of data.cells.entries()) {
    for (const [j, level] of row.entries()) {
      pen.fillStyle = data.colours[level];
      pen.fillRect(j, i, 1, 1);
    }
  }
  const ring = Object.assign(child(plot, "span"), { hidden: true });
  const paint = figure(child(el, "div"));
  const describe = (i, j) => `${data.names[i]} ${data.link} ${data.names[j]}: ${data.words[data.cells[i][j]]}`;
  const show = ([i, j] = [], words = {}) => {
    ring.hidden = i === undefined;
    Object.assign(ring.style, { left: `${(100 * (j + 0.5)) / count}%`, top: `${(100 * (i + 0.5)) / count}%` });
    paint({ tables: {}, texts: [], caption: ring.hidden ? data.caption : describe(i, j), ...words });
  };
  function cellUnder({ clientX, clientY }) {
    const box = canvas.getBoundingClientRect();
    const parts = [(clientY - box.top) / box.height, (clientX - box.left) / box.width];
    return parts.map((part) => Math.max(0, Math.min(count - 1, Math.floor(part * count))));
  }
  canvas.addEventListener("pointermove", (event) => (canvas.title = describe(...cellUnder(event))));
  const choose = clicked ?? ((i, j) => show([i, j]));
  canvas.addEventListener("click", (event) => choose(...cellUnder(event)));
  return show;
}

// The verdicts, with a menu for each side. `read` gives a cell's words, or a promise of them.
function verdicts(root, { names, matrix: data, start }, read) {
  const bar = child(root, "div", "", "osdg-bar");
  let cell = start;
  const menus = ["Dictator", "Recipient"].map((label, k) => {
    const control = { name: label.toLowerCase(), kind: "menu", label, words: names };
    return addControl(bar, control, (place) => go(cell.with(k, place)));
  });
  child(bar, "button", "Reset").addEventListener("click", () => go(start));
  const show = matrix(child(root, "div"), data, (i, j) => go([i, j]));
  async function go(next) {
    cell = next;
    menus.forEach((choose, k) => choose(next[k]));
    const words = await read(...next);
    if (cell === next) show(next, words);
  }
  go(start);
}

// What `views.verdict_explorer` shows in a notebook.
function explore(root, data) {
  verdicts(root, data, (i, j) => {
    const { captions, reasons, dictator } = data.rows[i];
    const why = reasons[j] ? [["Why", reasons[j]]] : [];
    return { caption: captions[j], texts: [dictator, data.rows[j].recipient, ...why] };
  });
}
