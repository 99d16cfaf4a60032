// Follows player.js, and uses its `figure` and `child`. All text enters through textContent.

const results = JSON.parse(document.getElementById("results").textContent);
const { names, shares } = results;

const place = (section) => document.querySelector(`#${section} .figure`);

function verdict(i, j) {
  const p = shares[i][j];
  return p === 1 ? "SHARE" : p === 0 ? "TAKE" : `${Math.round(100 * p)}% SHARE`;
}

function reasons(i, j) {
  return results.reasons[i][j] ?? "";
}

// A derivation's depth shows in its indents, so a line that wraps has to keep its own.
function quote(parent, text) {
  const block = child(parent, "div", "", "quoted");
  for (const line of text.split("\n")) {
    const indent = Math.min(line.search(/[^ ]|$/), 32);
    const node = child(block, "div", `${line.slice(indent)}\n`);
    node.style.marginInlineStart = `${indent / 3}em`;
    node.dir = "auto";
  }
}

function mark(i, j) {
  const text = results.marks[`${i},${j}`];
  return text ? ` (${text})` : "";
}

// `headings` has one for the cells that are SHARE, even sometimes, and one for the rest.
function list(id, headings, cells, other) {
  const column = document.getElementById(id);
  const sharing = cells.filter(([i, j]) => shares[i][j] > 0).length;
  const heading = (k, count) => child(column, "h3", headings[k](`${count} of ${names.length}`));
  column.replaceChildren();
  heading(0, sharing);
  cells.sort(([i, j], [k, l]) => shares[k][l] - shares[i][j]);
  for (const [position, cell] of cells.entries()) {
    if (position === sharing) heading(1, cells.length - sharing);
    const why = reasons(...cell);
    const line = child(column, why ? "details" : "div", "", "line");
    const summary = why ? child(line, "summary") : line;
    const said = verdict(...cell);
    child(summary, "span", said, said.includes("%") ? "verdict" : `verdict ${said}`);
    child(summary, "bdi", names[cell[other]]);
    child(summary, "span", mark(...cell), "aside");
    if (why) quote(line, why);
  }
}

const chosen = document.getElementById("chosen");

function showEntry() {
  const me = chosen.selectedIndex;
  const holder = document.getElementById("document");
  holder.replaceChildren();
  if (results.texts[me]) quote(holder, results.texts[me]);
  if (results.rules[me]) quote(holder, `Rule: ${results.rules[me]}`);
  const received = [(count) => `${count} shared with it`, (count) => `${count} took from it`];
  const given = [(count) => `It shared with ${count}`, (count) => `It took from ${count}`];
  list("received", received, names.map((_, i) => [i, me]), 0);
  list("given", given, names.map((_, j) => [me, j]), 1);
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
const paintVerdicts = figure(place("verdicts"), matrix, ({ i, j }) => {
  const cells = JSON.parse(matrix.tables.cells);
  for (const cell of cells) cell.marked = cell.i === i && cell.j === j;
  const heading = `${names[i]} → ${names[j]}: ${verdict(i, j)}${mark(i, j)}`;
  const texts = [[heading, reasons(i, j)]];
  paintVerdicts({ ...matrix, tables: { cells: JSON.stringify(cells) }, texts });
});
figure(place("payoffs"), results.figures.payoffs);
figure(place("dominance"), results.figures.dominance);
