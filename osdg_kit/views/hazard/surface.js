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
  model.on("change:turn", show);
  show();
  return () => {
    model.off("change:turn", show);
    model.send({ gone: true });
  };
}

export default { render };
