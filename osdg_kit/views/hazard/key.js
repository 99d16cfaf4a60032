function render({ model, el }) {
  const input = el.appendChild(document.createElement("input"));
  input.type = "password";
  input.autocomplete = "new-password";
  input.className = "osdg-key";
  input.placeholder = "key, if not in .env";
  input.setAttribute("aria-label", "key");
  input.addEventListener("input", () => model.send({ key: input.value }));
  const clear = () => (input.value = "");
  model.on("msg:custom", clear);
  return () => model.off("msg:custom", clear);
}

export default { render };
