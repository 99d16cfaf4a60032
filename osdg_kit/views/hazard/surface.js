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
    // The turn lets the kernel drop a click that was meant for a page since replaced.
    if (move) model.send({ move, turn: Number(el.dataset.turn) });
  });
  model.on("change:turn", show);
  show();
  return () => model.off("change:turn", show);
}

export default { render };
