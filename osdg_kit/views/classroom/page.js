// Follows player.js, and uses its parts. All text enters through textContent.

const results = await unpack(document.getElementById("results").textContent);
const { names, shares } = results;
const entries = new Map();
const readEntry = results.folder ? fetched : unpack;

// A strategy's document and its row of reasons, read when they are first asked for.
async function entry(i) {
  if (!entries.has(i)) entries.set(i, readEntry(results.rows[i]));
  try {
    return await entries.get(i);
  } catch {
    entries.delete(i);
    const text = `This could not be read. Keep the folder “${results.folder}” beside this page, out of any zip file.`;
    return { text, reasons: names.map(() => text) };
  }
}

function verdict(i, j) {
  const chance = shares[i][j];
  if (chance === 1) return "SHARE";
  if (chance === 0) return "TAKE";
  return `${Math.round(100 * chance)}% SHARE`;
}

async function reasons(i, j) {
  const reason = (await entry(i)).reasons[j];
  if (!reason && results.explained) return "No reasons are held for this verdict.";
  return reason || "";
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

// One verdict, under the name of the other strategy. It opens to show the reasons, if there are any.
function verdictLine(column, { i, j, name }) {
  const line = child(column, results.explained ? "details" : "div", "", "line");
  const summary = results.explained ? child(line, "summary") : line;
  const words = verdict(i, j);
  child(summary, "span", words, words.includes("%") ? "verdict" : `verdict ${words}`);
  child(summary, "bdi", name);
  child(summary, "span", mark(i, j), "aside");
  line.addEventListener("toggle", async () => {
    const why = await reasons(i, j);
    line.querySelector(".quoted")?.remove();
    quote(line, why);
  });
}

// Fills a column with the cells that are SHARE, even sometimes, and then with the rest.
function list(id, cells, shareHeading, takeHeading) {
  const column = document.getElementById(id);
  const chance = ({ i, j }) => shares[i][j];
  const sharing = cells.filter((cell) => chance(cell) > 0).sort((a, b) => chance(b) - chance(a));
  const taking = cells.filter((cell) => chance(cell) === 0);
  column.replaceChildren();
  child(column, "h3", shareHeading(`${sharing.length} of ${names.length}`));
  for (const cell of sharing) verdictLine(column, cell);
  if (taking.length) child(column, "h3", takeHeading(`${taking.length} of ${names.length}`));
  for (const cell of taking) verdictLine(column, cell);
}

const chosen = document.getElementById("chosen");

function showEntry() {
  const me = chosen.selectedIndex;
  const holder = document.getElementById("document");
  holder.replaceChildren();
  entry(me).then(({ text, rule }) => {
    if (me !== chosen.selectedIndex) return;
    holder.replaceChildren();
    if (text) quote(holder, text);
    if (rule) quote(holder, `Rule: ${rule}`);
  });
  const received = names.map((name, i) => ({ i, j: me, name }));
  const given = names.map((name, j) => ({ i: me, j, name }));
  list("received", received, (count) => `${count} shared with it`, (count) => `${count} took from it`);
  list("given", given, (count) => `It shared with ${count}`, (count) => `It took from ${count}`);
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
  link.addEventListener("click", () => {
    if (link.hash === location.hash) followLink();
  });
}
addEventListener("hashchange", followLink);
followLink();

const explorer = { names, matrix: results.matrices.verdicts, start: [0, Math.min(1, names.length - 1)] };
verdicts(document.querySelector("#verdicts .osdg-saved"), explorer, async (i, j) => ({
  caption: "",
  texts: [[`${names[i]} → ${names[j]}: ${verdict(i, j)}${mark(i, j)}`, await reasons(i, j)]],
}));
for (const name of ["payoffs", "dominance"]) {
  const show = matrix(document.querySelector(`#${name} .figure`), results.matrices[name]);
  show();
}
