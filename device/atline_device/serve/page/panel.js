// Shows what the device says, and sends the operator's commands. All text goes in as text.

import { gauge, spectrum, trend } from "./charts.js";
import { type } from "./keyboard.js";

const POLL_MS = 400;
const PATIENCE_MS = 2000;
const LOST = {
  tone: "stale",
  title: "Stale",
  advice: "Hold. Attend to the analyser.",
  reasons: ["This screen has lost contact with the analyser."],
};
const WORKING = { tone: "guide", title: "Measuring", advice: "Leave it in place.", reasons: [] };

const $ = (id) => document.getElementById(id);
const sample = $("sample");
let state = { values: [], trend: [] };
let heardAt = -Infinity; // When the state that is shown was asked for.
let pending = null; // The command that awaits its reply.
let followed = null; // The value that the operator chose for the trend.
let operator = sessionStorage.getItem("operator") ?? "";
let noticeTimer;

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const fill = (dialog, rows) => $(dialog).querySelector(".list").replaceChildren(...rows);
const closeDialogs = () => document.querySelectorAll("dialog").forEach((each) => each.close());

// Redraws only what has changed, so that no button is replaced under a finger.
const drawn = new Map();
function update(part, facts, redraw) {
  const key = JSON.stringify(facts);
  if (drawn.get(part) !== key) redraw();
  drawn.set(part, key);
}

function ago(seconds) {
  if (seconds < 3) return "just now";
  const units = [[172800, 86400, "days"], [7200, 3600, "h"], [60, 60, "min"], [0, 1, "s"]];
  const [, size, unit] = units.find(([from]) => seconds >= from);
  return `${Math.floor(seconds / size)} ${unit} ago`;
}

function showCard(card, silentMs) {
  update("card", card, () => {
    document.body.dataset.tone = card.tone;
    document.title = `${card.title} · atline`;
    $("symbol").setAttribute("href", `#is-${card.tone}`);
    $("title").textContent = card.title;
    $("title").parentNode.classList.toggle("long", card.title.length > 9);
    $("advice").textContent = card.advice;
    const [first = "", ...others] = card.reasons;
    $("why").disabled = !first;
    $("reason").textContent = first;
    $("more").textContent = others.length ? `and ${others.length} more` : "";
    $("why").onclick = () => {
      fill("reasons", card.reasons.map((reason) => make("p", {}, reason)));
      $("reasons").showModal();
    };
    $("reasons").close();
    if (card.tone === "stale") closeDialogs(); // They would hide it.
  });
  document.body.classList.toggle("current", Boolean(card.of_result));
  document.body.classList.toggle("trusted", Boolean(card.of_result && state.trusted));
  const { result, age_s } = state;
  $("about").hidden = !result;
  if (!result) return;
  const name = result.sample || "No name";
  $("subject").textContent = card.of_result ? name : `Last: ${name}`;
  const when = age_s === null ? new Date(result.time).toLocaleString() : ago(age_s + silentMs / 1000);
  $("age").textContent = [result.seq && `No. ${result.seq}`, when].filter(Boolean).join(" · ");
}

function valueRow(row, chosen) {
  const bare = state.values.every((each) => !each.interval && !each.unit);
  const kinds = { value: true, bare, minor: row.minor, missing: row.value === null };
  const className = Object.keys(kinds).filter((kind) => kinds[kind]).join(" ");
  const button = make(
    "button",
    { className, ariaPressed: row === chosen },
    make("span", { className: "name" }, row.label.replaceAll("_", " "), make("small", {}, row.limits)),
    make("span", { className: "shown" }, row.shown),
    make("span", { className: "interval" }, `${row.interval} ${row.unit}`),
    gauge(row),
  );
  button.onpointerdown = button.onclick = () => {
    followed = row.name;
    show();
  };
  return button;
}

function showValues() {
  const numeric = state.values.filter((row) => row.numeric);
  const chosen = numeric.find((row) => row.name === followed) ?? numeric.find((row) => row.spec) ?? numeric[0];
  update("values", [state.values, chosen], () =>
    $("values").replaceChildren(...state.values.map((row) => valueRow(row, chosen))),
  );
  $("trend").hidden = !state.trend.length;
  $("spectrum").hidden = !state.spectrum;
  const sizes = ["trend", "spectrum"].map((id) => [$(id).clientWidth, $(id).clientHeight]);
  update("charts", [state.trend, state.spectrum, chosen, sizes], () => {
    trend($("trend"), state.trend, chosen);
    if (state.spectrum) spectrum($("spectrum"), state.spectrum);
  });
}

function showControls(controls) {
  $("operator-name").textContent = operator || "Not set";
  $("go").disabled = !controls || Boolean(pending);
  $("product").disabled = $("go").disabled || !controls.products.length;
  $("routine").disabled = $("go").disabled || !controls.tasks.length;
  if (!controls) return;
  const { step, cautions, product, products, tasks, naming, repacking } = controls;
  $("go").textContent = step.label;
  $("product-name").textContent = product ?? "No model";
  $("product").title = controls.instrument ?? "";
  $("routine").classList.toggle("due", cautions.includes("Check due"));
  sample.placeholder = repacking || (naming && `Now: ${naming}`) || "Scan or type the sample";
  update("cautions", cautions, () => $("cautions").replaceChildren(...cautions.map((c) => make("span", {}, c))));
  update("products", [product, products], () => {
    const choice = (name) =>
      make("button", { ariaPressed: name === product, onclick: () => choose(name) }, name);
    fill("products", products.map(choice));
  });
  update("tasks", tasks, () => fill("tasks", tasks.map(taskRow)));
}

function taskRow({ command, title, how, label }) {
  const button = make("button", { className: "primary", onclick: () => send({ command }) }, label);
  return make("div", { className: "task" }, make("p", {}, make("b", {}, title), how), button);
}

function show() {
  const silentMs = performance.now() - heardAt, lost = silentMs > PATIENCE_MS;
  const working = ["measure", "check", "dark", "white"].includes(pending) && state.controls;
  showCard(lost ? LOST : working ? WORKING : state.card, silentMs);
  showValues();
  showControls(lost ? null : state.controls);
}

function notify(text, refusal = false) {
  Object.assign($("notice"), { textContent: text, hidden: !text, className: refusal ? "refusal" : "" });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), refusal ? 15000 : 3000);
}

async function refresh() {
  const askedAt = performance.now();
  try {
    const response = await fetch(`${location.origin}/state`, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const fresh = await response.json();
    if (response.ok && askedAt > heardAt) [state, heardAt] = [fresh, askedAt];
  } catch {
    // The silence itself makes the screen stale.
  }
}

async function post(order) {
  const response = await fetch(`${location.origin}/command`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...order, operator }),
  }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (!response?.ok || !reply) throw new Error(reply?.error ?? "The analyser did not answer.");
  return reply;
}

// Sends orders in turn, and returns the last reply, or nothing if one was refused.
async function send(...orders) {
  if (pending) return;
  closeDialogs();
  pending = orders.at(-1).command;
  notify("");
  show();
  let reply;
  try {
    for (const order of orders) reply = await post(order);
    if (["dark", "white"].includes(pending)) notify(`The ${pending} reference is taken.`);
  } catch (error) {
    reply = undefined;
    notify(error.message, true);
  }
  await refresh();
  pending = null;
  show();
  sample.focus();
  return reply;
}

function choose(product) {
  if (product === state.controls?.product) $("products").close();
  else send({ command: "select", product });
}

async function go() {
  const { step: { command }, continuous, repacking } = state.controls;
  if (!["measure", "name"].includes(command)) return send({ command });
  const typed = sample.value, name = typed.trim() || (!continuous && repacking) || "";
  const commands = new Set([continuous ? "name" : command, command]);
  sample.select(); // A scan that comes meanwhile replaces the name, and is not added to it.
  const reply = await send(...[...commands].map((each) => ({ command: each, sample: name })));
  const again = !reply || ["outlier", "fault"].includes(reply.result?.verdict);
  if (sample.value !== typed) return; // The next name is on its way in.
  if (again) sample.select();
  else sample.value = "";
}

$("go").onclick = go;
// A scanner ends with Enter, which may measure, but never takes a reference or silences an alarm.
$("order").onsubmit = (event) => {
  event.preventDefault();
  const measures = ["measure", "name"].includes(state.controls?.step.command);
  if (measures && sample.value && !$("go").disabled) go();
  else sample.select();
};
addEventListener("keydown", (event) => {
  const typing = /^\S$/u.test(event.key) && !(event.ctrlKey || event.metaKey);
  if (typing && !document.querySelector("dialog[open] input")) {
    closeDialogs();
    sample.focus();
  }
});
$("type").onclick = () => type("Sample", sample.value, (text) => (sample.value = text));
$("operator").onclick = () =>
  type("Operator", operator, (text) => sessionStorage.setItem("operator", (operator = text)));
$("product").onclick = () => $("products").showModal();
$("routine").onclick = () => $("tasks").showModal();
document.onvisibilitychange = show;
$("notice").onclick = () => notify("");

await refresh();
sample.focus();
setInterval(show, 200);
for (;;) {
  show();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  await refresh();
}
