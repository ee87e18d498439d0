// The steps of the guide. The server holds the draft, so a reload loses nothing.

import { element, paint, showWalk } from "./map.js";
import { ZoneEditor } from "./zones.js";

const STEPS = ["camera", "checks", "zones", "walk", "alert", "save"];
const POLL_MS = 400;
const SILENT_MS = 5000;
const ANYWAY = "Go on anyway";
const MEANINGS = {
  mask: "A screen's motion is taken out. Nobody is seen inside it, so keep it tight.",
  ignore: "Lying in a resting place, such as a bed or a mattress on the floor, raises no alarm. Leave the floor beside it out.",
};
const LOOKS = { good: ["good", "✓"], bad: ["warning", "✗"], unknown: ["", "…"] };

const $ = id => document.getElementById(id);
const key = document.querySelector("meta[name=key]").content;
const fields = id => $(id).elements;
const drawnKind = () => document.querySelector("[name=kind]:checked").value;

let state = { camera: null };
let step = "camera";
let troubles = {}; // of the last test alert, by output
let confirmed = false;
let connected = ""; // the first step's answers, when they were last accepted
let queue = Promise.resolve();
let changes = 0;

async function ask(path, options) {
  const reply = await fetch(new URL(path, location.origin + location.pathname), options);
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

async function post(path, values = {}) {
  state = await ask(path, { method: "POST", headers: { "X-Key": key }, body: JSON.stringify(values) });
  changes += 1;
  return state.outcome;
}

// Actions run in order. A button stays off during its own, so that a double tap counts once.
function act(action, button = {}) {
  button.disabled = true;
  queue = queue.then(action).then(() => "", error => error.message).then(complaint => {
    say($("error"), complaint);
    button.disabled = false;
    render();
  });
}

async function poll() {
  const before = changes;
  try {
    const fresh = await ask("state", { signal: AbortSignal.timeout(SILENT_MS) });
    if (changes === before) state = fresh;
    $("silent").hidden = true;
  } catch {
    $("silent").hidden = false;
  }
  render();
  if (!state.result) setTimeout(poll, POLL_MS);
}

function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
  node.hidden = !text;
}

function card(status, title, text, ...more) {
  const [look, mark] = LOOKS[status] ?? ["", ""];
  const heading = element("strong", "", `${mark} ${title}`);
  return element("li", `card ${look}`, element("div", "", heading, text), ...more);
}

// A list is replaced only when it differs, or a button in it would lose its focus and its tap.
function fill(list, items) {
  const html = items.map(item => item.outerHTML).join("");
  if (list.innerHTML !== html) list.replaceChildren(...items);
}

function go(next) {
  step = next;
  history.replaceState(null, "", `#${step}`);
  for (const part of document.querySelectorAll("main > *")) part.hidden = part.id !== step;
  const number = STEPS.indexOf(step) + 1;
  $("title").textContent = $(step).dataset.title;
  $("place").textContent = number ? `Step ${number} of ${STEPS.length}` : "Finished";
  $("progress").value = number || STEPS.length;
  $("back").hidden = step === "camera";
  document.querySelector("footer").hidden = step === "done";
  if (step === "zones") editor.load(state.camera);
  if (step === "save") {
    fields("save").minutes.value = state.camera.no_movement_minutes ?? "";
    fields("save").hours.value = state.camera.dark_hours.join(", ");
  }
  $("title").focus();
  scrollTo(0, 0);
}

const passes = () => state.checks.every(check => check.status === "good");
const failure = () => state.checks.find(check => check.status === "bad");

function outputCard({ name, service, role, place }) {
  const remove = element("button", "", "Remove");
  remove.addEventListener("click", () => act(() => changeContacts("remove", { role, place })));
  const trouble = troubles[name];
  const [status, text] = trouble === undefined ? ["", "Not tested yet."]
    : trouble ? ["bad", `The test failed: ${trouble}.`] : [confirmed ? "good" : "", "It took the test."];
  return card(status, service ? `${name} (${service})` : name, text, ...(place === null ? [] : [remove]));
}

function review() {
  const { camera, walk, outputs } = state;
  const zones = `Screens: ${camera.mask.length}. Resting places: ${camera.ignore.length}.`;
  const unsure = failure() ?? state.checks.find(check => check.status !== "good");
  const alerts = !outputs.length ? "Nobody would be told of an alarm."
    : confirmed ? "The test alert arrived." : "No test alert is known to have arrived.";
  return [
    card(unsure?.status ?? "good", `${camera.name} (${camera.source})`, unsure?.text ?? `All checks pass. ${zones}`),
    walk.visited.length ? card("good", "Walk", "Someone was seen.") : card("bad", "Walk", "Nobody has been seen yet."),
    card(confirmed ? "good" : "bad", "Alerts", alerts),
  ];
}

// Each draws its step, and returns the words of the button that leaves it.
const VIEWS = {
  camera() {
    const choice = fields("camera").choice.value || "address";
    $("network").hidden = choice !== "address";
    $("naming").hidden = choice.startsWith("stored:");
    return "Connect";
  },
  checks() {
    fill($("verdicts"), state.checks.map(({ status, name, text }) => card(status, name, text)));
    return passes() ? "Next" : ANYWAY;
  },
  zones() {
    const empty = state.map.flat().some(Boolean) ? "" : "Nothing has moved yet.";
    const withheld = "The map is hidden while the picture is too sharp. Put the film on.";
    paint($("zone-map"), state.map, state.withheld ? withheld : empty);
    say($("meaning"), MEANINGS[drawnKind()]);
    return "Next";
  },
  walk() {
    const { here, resting, visited, alarms } = state.walk;
    const where = resting ? ", in a resting place. Lying there raises no alarm." : ", at the ringed dot.";
    say($("seen"), here ? `The monitor sees someone${where}` : "The monitor sees nobody moving.");
    $("seen").classList.toggle("good", Boolean(here));
    showWalk($("walk-map"), state);
    fill($("alarms"), alarms.map(text => element("li", "card alarm", `It would have alerted: ${text}`)));
    return visited.length ? "Next" : ANYWAY;
  },
  alert() {
    fill($("outputs"), state.outputs.map(outputCard));
    return confirmed ? "Next" : ANYWAY;
  },
  save() {
    fill($("review"), review());
    $("file").textContent = state.file;
    return "Save";
  },
  done() {
    say($("command"), state.result.command);
    fill($("notes"), state.result.notes.map(note => element("li", "card warning", note)));
    $("silent").hidden = true;
    return "";
  },
};

function render() {
  if (state.result && step !== "done") go("done");
  if (!state.camera && step !== "camera") go("camera");
  const bad = ["zones", "walk"].includes(step) && failure();
  say($("trouble"), bad ? `${bad.name}: ${bad.text}` : "");
  say($("next"), VIEWS[step]());
  $("next").classList.toggle("primary", $("next").textContent !== ANYWAY);
}

async function connect() {
  const { choice, address, user, password, room } = Object.fromEntries(new FormData($("camera")));
  const answers = JSON.stringify([choice, address, user, password, room]);
  if (answers === connected && state.camera) return; // which keeps its zones
  const [kind, value] = choice.split(/:(.*)/s);
  if (kind === "stored") await post("camera/edit", { name: value });
  else if (kind === "address") await post("camera/add", { name: room, source: address, user, password });
  else if (kind !== "current") await post("camera/add", { name: room, source: value ?? null });
  connected = answers;
}

async function changeContacts(how, contact) {
  await post(`contact/${how}`, contact);
  [troubles, confirmed] = [{}, false];
  $("arrived").hidden = $("missing").hidden = true;
}

async function addTypedContact() {
  const { address, role } = fields("contact");
  if (!address.value.trim()) return;
  await changeContacts("add", { role: role.value, address: address.value });
  address.value = "";
}

async function test() {
  await addTypedContact();
  if (!state.outputs.length) throw new Error("Give an address first.");
  $("arrived").hidden = $("missing").hidden = true;
  $("test").textContent = "Sending…";
  confirmed = false;
  troubles = await post("test").finally(() => { $("test").textContent = "Send a test alert"; });
  const asks = $(Object.values(troubles).some(Boolean) ? "missing" : "arrived");
  asks.hidden = false;
  render();
  asks.scrollIntoView({ block: "nearest" });
}

function answer(arrived) {
  [confirmed, $("arrived").hidden, $("missing").hidden] = [arrived, true, arrived];
  render();
}

async function save() {
  const { minutes, hours } = fields("save");
  const typed = {
    no_movement_minutes: minutes.value.trim() ? Number(minutes.value.replace(",", ".")) : null,
    dark_hours: hours.value.split(",").map(part => part.trim()).filter(Boolean),
  };
  if (!((typed.no_movement_minutes ?? 1) > 0)) throw new Error("Give the minutes as a number above 0.");
  const changed = Object.entries(typed).filter(([name, value]) => String(value) !== String(state.camera[name]));
  if (changed.length) await post("camera/change", Object.fromEntries(changed));
  await post("save");
}

function next() {
  const from = step;
  act(async () => {
    await { camera: connect, alert: addTypedContact, save }[from]?.();
    if (from !== "save") go(STEPS[STEPS.indexOf(from) + 1]);
  }, $("next"));
}

async function offerCameras() {
  const { given, webcams, stored } = await ask("choices");
  const choices = [
    ...(state.camera ? [["current", `Keep ${state.camera.name} (${state.camera.source})`]] : []),
    ...(given ? [["given", given]] : []),
    ...webcams.map(({ source, description }) => [`webcam:${source}`, `${description} (${source})`]),
    ...stored.map(name => [`stored:${name}`, `Change ${name}, which is in the file`]),
  ];
  $("choices").replaceChildren(...choices.map(([value, text]) => {
    const radio = Object.assign(element("input"), { type: "radio", name: "choice", value });
    return element("label", "choice", radio, text);
  }));
  if (!given && !webcams.length) $("choices").append(element("p", "muted", "No webcam is plugged in. If you plug one in, load this page again."));
  if (!$("camera").querySelector(":checked")) {
    $("camera").querySelector("[name=choice]:not([value^=stored])").checked = true;
  }
}

const editor = new ZoneEditor($("zone-map"), {
  kind: drawnKind,
  selected: any => { $("remove-zone").disabled = !any; },
  changed: zones => act(() => post("camera/change", zones).catch(error => {
    editor.load(state.camera);
    throw error;
  })),
});

const onSubmit = (id, action) => $(id).addEventListener("submit", event => {
  event.preventDefault();
  action();
});
onSubmit("camera", next);
onSubmit("save", next);
onSubmit("contact", () => act(addTypedContact));
for (const [id, action] of Object.entries({
  next,
  back: () => act(() => go(STEPS[STEPS.indexOf(step) - 1]), $("back")),
  "add-zone": () => editor.add(),
  "remove-zone": () => editor.removeSelected(),
  "clear-map": () => act(() => post("map/clear")),
  "walk-again": () => act(() => post("camera/change")),
  test: () => act(test, $("test")),
  yes: () => answer(true),
  no: () => answer(false),
})) $(id).addEventListener("click", action);
document.addEventListener("change", render);

act(async () => {
  const wanted = location.hash.slice(1);
  await poll();
  go(state.camera && STEPS.includes(wanted) ? wanted : "camera");
  await offerCameras();
}, $("next"));
