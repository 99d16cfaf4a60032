// What a lecture's page does besides playing its panels. It runs before the lecture is drawn, so
// that hidden code never flashes past.

// The switch that hides all code. site.css does the hiding, and the choice is kept for other pages.
{
  const KEY = "osdg-hide-code";
  const box = document.querySelector(".osdg-code-switch input");
  const restoreChoice = () => {
    try {
      box.checked = localStorage.getItem(KEY) === "yes";
    } catch {
      // A browser may forbid storage. The switch then works for this page alone.
    }
  };
  box.addEventListener("change", () => {
    if (box.checked) localStorage.setItem(KEY, "yes");
    else localStorage.removeItem(KEY);
  });
  restoreChoice();
  // The Back button can bring a page back without running its scripts again.
  addEventListener("pageshow", restoreChoice);
}

// Panels grow as they load, and would push away the heading that a link leads to. So the page stays
// on that heading until the reader does something, or the panels have stopped growing.
{
  const SETTLED_MS = 3000;
  let wanted = "";
  let timer;
  const letGo = () => (wanted = "");
  const stay = () => {
    if (!wanted) return;
    document.getElementById(wanted)?.scrollIntoView({ behavior: "instant" });
    clearTimeout(timer);
    timer = setTimeout(letGo, SETTLED_MS);
  };
  const goTo = (hash) => {
    wanted = decodeURIComponent(hash.slice(1));
    stay();
  };
  new ResizeObserver(stay).observe(document.querySelector("article"));
  for (const action of ["wheel", "pointerdown", "keydown"]) {
    addEventListener(action, letGo, { capture: true, passive: true });
  }
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (link) setTimeout(() => goTo(link.hash));
  });
  // After Reload or Back, the browser returns to where the reader was.
  if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
    addEventListener("DOMContentLoaded", () => goTo(location.hash));
  }
}
