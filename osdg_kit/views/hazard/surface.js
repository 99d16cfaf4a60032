function render({ model, el }) {
  el.classList.add("osdg-surface", "mathjax_ignore", "tex2jax_ignore");
  const show = () => {
    const focused = el.contains(document.activeElement);
    el.innerHTML = model.get("html");
    el.dataset.turn = model.get("turn");
    // Keep the keyboard at the table when the button that had it is replaced.
    if (focused) el.focus({ preventScroll: true });
  };
  el.tabIndex = -1;
  el.addEventListener("click", (event) => {
    const move = event.target.closest("[data-move]")?.dataset.move;
    // Neither a double click nor a click on a page since replaced may play the next stage.
    if (move && event.detail <= 1) model.send({ move, turn: Number(el.dataset.turn) });
  });

  // JupyterLab takes a bare letter for a command: D twice deletes the cell. It listens on the
  // document, so this listens on the window, and keeps the letters typed anywhere in the table.
  const key = (event) => {
    const bare = /^\w$/.test(event.key) && !(event.ctrlKey || event.metaKey || event.altKey);
    if (!bare || !el.closest(".osdg-table")?.contains(event.target)) return;
    event.stopPropagation();
    if (event.repeat || event.target.matches("input, select, textarea")) return;
    el.querySelector(`[aria-keyshortcuts="${event.key.toUpperCase()}"]`)?.click();
  };
  const answer = () => model.send({ here: true });
  window.addEventListener("keydown", key, true);
  model.on("change:turn", show);
  model.on("msg:custom", answer);
  show();
  answer();
  return () => {
    window.removeEventListener("keydown", key, true);
    model.off("change:turn", show);
    model.off("msg:custom", answer);
  };
}

export default { render };
