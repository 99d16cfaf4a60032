function render({ model, el }) {
  const label = el.appendChild(document.createElement("label"));
  label.className = "osdg-key";
  label.textContent = "Key";
  const input = label.appendChild(document.createElement("input"));
  input.type = "password";
  input.autocomplete = "new-password";
  input.placeholder = "if not in .env";
  input.addEventListener("input", () => model.send({ key: input.value }));
  const clear = () => (input.value = "");
  model.on("msg:custom", clear);
  return () => model.off("msg:custom", clear);
}

export default { render };
