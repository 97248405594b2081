// Keys large enough for gloves, for a touch screen that has none of its own.

const dialog = document.getElementById("keyboard");
const field = dialog.querySelector("input"), keys = dialog.querySelector(".keys");
let capitals = true;

function key(label, press, wide = false) {
  const button = document.createElement("button");
  Object.assign(button, { textContent: label, className: wide ? "wide" : "" });
  button.onclick = () => {
    press();
    field.focus();
  };
  return button;
}

function lay() {
  const letters = "1234567890qwertyuiopasdfghjkl-zxcvbnm_./";
  const shift = () => {
    capitals = !capitals;
    lay();
  };
  keys.replaceChildren(
    ...[...(capitals ? letters.toUpperCase() : letters)].map((c) => key(c, () => (field.value += c))),
    key(capitals ? "abc" : "ABC", shift, true),
    key("Space", () => (field.value += " "), true),
    key("Delete", () => (field.value = [...field.value].slice(0, -1).join("")), true),
  );
}

export function type(prompt, text, done) {
  Object.assign(field, { placeholder: prompt, value: text });
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue === "done" && done(field.value.trim());
  lay();
  dialog.showModal();
}
