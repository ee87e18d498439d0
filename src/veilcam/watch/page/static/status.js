// The monitor sends two views of its state: one for while it is fresh, and one for when it is not.
// The page shows the first only while answers keep coming, so silence makes it stale.
import { ageMs, setClock, showTimes, stamp } from "./times.js";
import { parse, patch, request } from "./dom.js";
import { showHistory } from "./history.js";

const POLL_MS = 1500;
const STALE_MS = 6000;
const HOLD_MS = 1500; // a button that has just appeared or moved takes no press
const STEADY_MS = 15_000; // after a touch or a change, the alarms keep their places
const MESSAGE_MS = 12_000;

const status = document.getElementById("status");
const message = document.getElementById("message");
const buttons = () => [...status.querySelectorAll("#alarms button")];
const cards = (root, kind = "*") => [...root.querySelectorAll(`#alarms > ${kind}`)];

let latest = null; // the newest state, with when it was asked for
let polls = 0;
let asleep = false;
let steadyUntil = 0;
let pressing = false;
let messageTimer;

async function poll() {
  const [asked, number] = [stamp(), ++polls];
  try {
    const state = await (await request("state")).json();
    if (latest?.number > number) return; // overtaken
    latest = { ...state, asked, number };
    setClock(state.now);
    showHistory(state.revision);
  } catch {
    // Its age alone decides whether the page is stale.
  }
  draw();
}

async function keepPolling() {
  const began = performance.now();
  try {
    await poll();
  } finally {
    setTimeout(keepPolling, POLL_MS - (performance.now() - began));
  }
}

function draw() {
  if (!latest) return showTimes(document.body);
  const fresh = !asleep && ageMs(latest.asked) < STALE_MS;
  const view = parse(fresh ? latest.fresh : latest.stale);
  const places = new Map(buttons().map((button) => [button, button.getBoundingClientRect().top]));
  const focused = document.activeElement?.closest("#alarms > *");
  keepPlaces(view);
  patch(status, view);
  document.title = status.querySelector("header").dataset.title;
  for (const button of buttons()) {
    const before = places.get(button) ?? Infinity;
    if (Math.abs(button.getBoundingClientRect().top - before) > 4) hold(button);
  }
  if (focused?.isConnected && !focused.contains(document.activeElement)) {
    focused.focus({ preventScroll: true });
  }
}

/** While somebody may be about to press, nothing above a button shrinks and no card changes place. */
function keepPlaces(view) {
  const keys = (root, kind) => cards(root, kind).map((card) => card.dataset.key);
  const known = keys(status);
  if (keys(status, ".alarm").some((key) => !keys(view, ".alarm").includes(key))) keepSteady();
  const steady = performance.now() < steadyUntil;
  for (const box of [status.querySelector("header"), ...cards(status)]) {
    box.style.minHeight = steady ? `${box.getBoundingClientRect().height}px` : "";
  }
  if (!steady) return;
  const rank = (card) => (known.includes(card.dataset.key) ? known.indexOf(card.dataset.key) : 1e9);
  view.querySelector("#alarms").replaceChildren(...cards(view).sort((a, b) => rank(a) - rank(b)));
}

function keepSteady() {
  steadyUntil = performance.now() + STEADY_MS;
}

function hold(button) {
  button.setAttribute("aria-disabled", "true");
  clearTimeout(button.holdTimer);
  button.holdTimer = setTimeout(() => button.removeAttribute("aria-disabled"), HOLD_MS);
}

/** The card shows a success too, so that message makes way for a button that it would cover. */
function say(text, card, { succeeded = false } = {}) {
  message.textContent = text;
  message.hidden = false;
  message.classList.remove("unseen");
  const { top } = message.getBoundingClientRect();
  const covers = buttons().some((button) => button.getBoundingClientRect().bottom > top);
  message.classList.toggle("unseen", succeeded && covers);
  (card.isConnected ? card : message).focus({ preventScroll: true });
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => {
    message.hidden = true;
    message.textContent = "";
  }, MESSAGE_MS);
}

async function press(form) {
  const [action, body] = [form.getAttribute("action"), new URLSearchParams(new FormData(form))];
  body.set("as", "json");
  const send = async () => (await request(action, { method: "POST", body })).json();
  try {
    return await send();
  } catch (error) {
    if (error.status !== 403) throw error;
    await poll(); // a restart that lost its state has a new key
    body.set("key", latest.key);
    return send();
  }
}

status.addEventListener("submit", async (event) => {
  event.preventDefault();
  const card = event.target.closest("#alarms > *");
  if (pressing) return;
  if (event.target.querySelector("[aria-disabled]")) {
    return say("The page had just changed, so nothing was done. Read it, then press again.", card);
  }
  pressing = true;
  let answer;
  try {
    answer = await press(event.target);
    await poll();
  } catch {
    answer = { message: "The monitor did not confirm that. It may not have been done." };
  }
  pressing = false;
  say(answer.message, card, { succeeded: ["cleared", "reopened"].includes(answer.outcome) });
});

for (const name of ["pointerdown", "keydown"]) status.addEventListener(name, keepSteady);

// A tab that is put to sleep cannot change later, so its title and its preview go stale first.
function setAsleep(value) {
  asleep = value;
  draw();
  if (!asleep) poll();
}
document.addEventListener("freeze", () => setAsleep(true));
addEventListener("pagehide", () => setAsleep(true));
document.addEventListener("resume", () => setAsleep(false));
addEventListener("pageshow", (event) => event.persisted && setAsleep(false));
document.addEventListener("visibilitychange", () => document.hidden || setAsleep(false));

draw();
setInterval(draw, 1000);
keepPolling();
