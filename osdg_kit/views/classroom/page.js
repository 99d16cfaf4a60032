// Follows canvas.js, and uses its `render` and `element`. All text enters through textContent.

const results = JSON.parse(document.getElementById("results").textContent);
const { names, shares } = results;

// Paints `frame` in a section, and returns a function that paints another.
function figure(section, frame, clicked = () => {}) {
  let repaint;
  const model = {
    get: () => frame,
    on: (_, listener) => (repaint = listener),
    send: (message) => clicked(message.click),
  };
  render({ model, el: document.querySelector(`#${section} .figure`) });
  return (next) => {
    frame = next;
    repaint();
  };
}

function child(parent, tag, text = "", className = "") {
  const node = parent.appendChild(document.createElement(tag));
  return Object.assign(node, { textContent: text, className });
}

function verdict(i, j) {
  const p = shares[i][j];
  return p === 1 ? "SHARE" : p === 0 ? "TAKE" : `${Math.round(100 * p)}% SHARE`;
}

function reasons(i, j) {
  return results.reasons[i][j] ?? "These verdicts came without the oracle's reasons.";
}

function mark(i, j) {
  const text = results.marks[`${i},${j}`];
  return text ? ` (${text})` : "";
}

function list(id, heading, cells, other) {
  const column = document.getElementById(id);
  const sharing = cells.filter(([i, j]) => shares[i][j] > 0).length;
  column.replaceChildren();
  child(column, "h3", heading(`${sharing} of ${names.length}`));
  for (const cell of cells.sort(([i, j], [k, l]) => shares[k][l] - shares[i][j])) {
    const line = child(column, "details");
    const summary = child(line, "summary");
    child(summary, "span", verdict(...cell), `verdict ${shares[cell[0]][cell[1]] % 1 ? "" : verdict(...cell)}`);
    child(summary, "bdi", names[cell[other]]);
    child(summary, "span", mark(...cell), "aside");
    child(line, "div", reasons(...cell), "quoted");
  }
}

const chosen = document.getElementById("chosen");

function showEntry() {
  const me = chosen.selectedIndex;
  const holder = document.getElementById("document");
  holder.replaceChildren();
  if (results.texts[me]) child(holder, "div", results.texts[me], "quoted").dir = "auto";
  if (results.rules[me]) child(holder, "div", `Rule: ${results.rules[me]}`, "quoted");
  list("received", (count) => `${count} shared with it`, names.map((_, i) => [i, me]), 0);
  list("given", (count) => `It shared with ${count}`, names.map((_, j) => [me, j]), 1);
}

// An address that ends in #entry-3 opens at the third line of the leaderboard.
function followLink() {
  const position = Number(location.hash.match(/^#entry-(\d+)$/)?.[1]);
  if (position >= 1 && position <= names.length) {
    chosen.selectedIndex = position - 1;
    document.getElementById("entry").scrollIntoView();
  }
  showEntry();
}

chosen.addEventListener("change", () => {
  history.replaceState(null, "", `#entry-${chosen.selectedIndex + 1}`);
  showEntry();
});
// A link to the address that is already showing fires no hashchange.
for (const link of document.querySelectorAll("#leaderboard a")) {
  link.addEventListener("click", () => link.hash === location.hash && followLink());
}
addEventListener("hashchange", followLink);
followLink();

const matrix = results.figures.verdicts;
const paintVerdicts = figure("verdicts", matrix, ({ i, j }) => {
  const cells = JSON.parse(matrix.tables.cells).map((c) => ({ ...c, marked: c.i === i && c.j === j }));
  const heading = `${names[i]} → ${names[j]}: ${verdict(i, j)}${mark(i, j)}`;
  paintVerdicts({ ...matrix, tables: { cells: JSON.stringify(cells) }, texts: [[heading, reasons(i, j)]] });
});
figure("payoffs", results.figures.payoffs);
figure("dominance", results.figures.dominance);

const slider = document.getElementById("beta");
const paintPoints = figure("equilibria", results.equilibria[slider.value]);

function showBeta() {
  const beta = results.betas[slider.value];
  document.querySelector("#equilibria output").textContent = `β = ${beta}`;
  slider.setAttribute("aria-valuetext", beta);
  paintPoints(results.equilibria[slider.value]);
}

slider.addEventListener("input", showBeta);
showBeta();
