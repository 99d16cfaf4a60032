// What both games share: the saved game, drawing a screen, and the code at the end.
// A game's own script defines `draw`, which shows the screen for the present `state`.

const main = document.querySelector("main");
const STORAGE_KEY = `osdg-${GAME.prefix}`;

let state = savedGame() || newGame();

function newGame() {
  const [forSeed, forTicket] = crypto.getRandomValues(new Uint32Array(2));
  return {
    seed: forSeed % GAME.deals.length,
    ticket: encode(forTicket, FORMAT.ticketLength),
    moves: [],
    begun: 0, // how many matches or episodes the student has begun
  };
}

function savedGame() {
  try {
    return history.state || JSON.parse(localStorage.getItem(STORAGE_KEY));
  } catch {
    return null;
  }
}

// Keep these changes to the game, and show the screen that follows from them.
function update(changes) {
  state = { ...state, ...changes };
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(state));
  } catch {
    // Some browsers refuse storage. The tab's own history survives a reload too.
    history.replaceState(state, "");
  }
  draw();
}

// Show a screen. `actions` has a function for each button's `data-do`. The buttons wait for `pause`
// milliseconds, so that a tap meant for the last screen does not answer this one.
function show(html, actions, pause = 0) {
  const focused = document.activeElement.dataset.do;
  main.innerHTML = html;
  for (const button of main.querySelectorAll("button")) {
    const name = button.dataset.do;
    button.onclick = () => actions[name](button.value);
    if (pause) {
      button.disabled = true;
      setTimeout(() => (button.disabled = false), pause);
    } else if (name === focused) {
      button.focus({ preventScroll: true });
    }
  }
  if (pause) scrollTo(0, 0);
  document.querySelector("#spoken").textContent = main.querySelector(".news")?.textContent;
}

function percent(fraction) {
  return `${Math.round(100 * fraction)}%`;
}

// One row of a `.bars` chart. Each of `dots` is marked on the bar's track.
function bar(label, fraction, figure, dots = []) {
  const marks = dots.map((dot) => `<i style="left: ${percent(dot)}"></i>`).join("");
  return `<span>${label}</span>
    <div class="track"><span style="width: ${percent(fraction)}"></span>${marks}</div>
    <span>${figure}</span>`;
}

// A number in the code's alphabet. This and `code` write what osdg_kit/classroom/codes.py reads.
function encode(value, length) {
  const base = FORMAT.alphabet.length;
  let characters = "";
  while (characters.length < length) {
    characters = FORMAT.alphabet[value % base] + characters;
    value = Math.floor(value / base);
  }
  return characters;
}

function code(moveDigits) {
  const moves = moveDigits.map((digit) => encode(digit, 1)).join("");
  const body = GAME.prefix + encode(state.seed, 1) + state.ticket + moves;
  let check = 0;
  for (const character of body) {
    check = (check * FORMAT.alphabet.length + FORMAT.alphabet.indexOf(character)) % FORMAT.modulus;
  }
  const whole = body + encode(check, FORMAT.checkLength);
  return whole.match(new RegExp(`.{1,${FORMAT.groupLength}}`, "g")).join("-");
}

function showEnd(heading, moveDigits, results) {
  const html = `
    <h1 class="news">${heading}</h1>
    <div class="card">
      <p>In a class, paste this code into your teacher's form. It holds your moves, and not your
        name.</p>
      <p id="code">${code(moveDigits)}</p>
      <button data-do="copy">Copy the code</button>
    </div>
    ${results}
    <button class="plain" data-do="again">Play again</button>
    <p class="small centre"><a href="../index.html">How language models cooperate</a></p>`;
  show(html, { copy, again }, 600);
}

async function copy() {
  const shown = document.querySelector("#code");
  getSelection().selectAllChildren(shown);
  // This works on plain http, where a page has no `navigator.clipboard`.
  let copied = document.execCommand("copy");
  if (!copied && navigator.clipboard) {
    copied = await navigator.clipboard.writeText(shown.textContent).then(() => true, () => false);
  }
  const message = copied ? "Copied ✓" : "Press and hold the code to copy it";
  main.querySelector("[data-do=copy]").textContent = message;
  document.querySelector("#spoken").textContent = message;
}

function again() {
  if (confirm("A new game erases this code. Have you handed it in?")) update(newGame());
}
