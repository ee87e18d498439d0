// The history, cut into the reader's own days. A day's lesser events load when they are opened.
import { ageMs, midnights, stamp } from "./times.js";
import { parse, patch, request } from "./dom.js";

const WEEK = 7;
const MOST_DAYS = 371;
const RENEW_MS = 60_000;

const history = document.getElementById("history");
let days = WEEK;
let shown = null;
let loading = false;

/** `revision` changes with every alarm and every problem of a camera. */
export async function showHistory(revision) {
  const path = `history?midnights=${midnights(days)}`;
  const same = shown?.path === path && shown.revision === revision;
  if (loading || (same && ageMs(shown.at) < RENEW_MS)) return;
  loading = true;
  try {
    patch(history, parse(await (await request(path)).text()).querySelector("#history"));
    shown = { path, revision, at: stamp() };
    history.querySelectorAll("details[open]").forEach(showActivity);
  } catch {
    // The next answer from the monitor tries again.
  }
  loading = false;
}

async function showActivity(details) {
  const link = details.dataset.source;
  if (!link || !details.open) return;
  const place = details.querySelector("[data-lazy]");
  try {
    patch(place, parse(await (await request(link)).text()).querySelector("#activity"));
  } catch {
    place.textContent = "The monitor did not answer. Close this and open it again.";
  }
}

history.addEventListener("toggle", (event) => showActivity(event.target), true);
history.addEventListener("click", (event) => {
  if (!event.target.closest("#earlier")) return;
  event.preventDefault();
  days = Math.min(days + WEEK, MOST_DAYS);
  showHistory(shown?.revision);
});
