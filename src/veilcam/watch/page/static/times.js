// Times in the reader's own zone, counted from the monitor's clock, since the reader's may be wrong.

/** Two clocks, because the steady one may stand still while a phone sleeps. */
export const stamp = () => ({ steady: performance.now(), wall: Date.now() });
export const ageMs = (then) => Math.max(performance.now() - then.steady, Date.now() - then.wall);

let known = { monitorMs: Number(document.body.dataset.now) * 1000, at: stamp() };

export function setClock(monitorSeconds) {
  known = { monitorMs: monitorSeconds * 1000, at: stamp() };
}

const now = () => new Date(known.monitorMs + ageMs(known.at));

/** The bounds of the reader's latest days, in seconds since 1970, the newest first. */
export function midnights(days) {
  const today = now();
  return Array.from({ length: days + 1 }, (_, back) =>
    new Date(today.getFullYear(), today.getMonth(), today.getDate() + 1 - back).getTime() / 1000);
}

const formatter = (options) => new Intl.DateTimeFormat(undefined, options).format;
const clock = formatter({ timeStyle: "short" });
const date = formatter({ weekday: "short", day: "numeric", month: "short" });
const dated = (at) => `${date(at)}, ${clock(at)}`;

function ago(at) {
  const minutes = Math.floor((now() - at) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  const [hours, days] = [Math.floor(minutes / 60), Math.floor(minutes / (24 * 60))];
  if (days < 1) return `${hours} h ${minutes % 60 ? `${minutes % 60} min ` : ""}ago`;
  return `${days} ${days === 1 ? "day" : "days"} ago`;
}

function nearDay(at) {
  const [, today, yesterday] = midnights(2);
  return at >= today * 1000 ? "Today" : at >= yesterday * 1000 ? "Yesterday" : "";
}

const STYLES = {
  clock,
  dated,
  day: (at) => [nearDay(at), date(at)].filter(Boolean).join(", "),
  moment: (at) => `${nearDay(at) === "Today" ? clock(at) : dated(at)} (${ago(at)})`,
  age(at) {
    const seconds = Math.max(0, Math.round((now() - at) / 1000));
    return seconds < 60 ? `${seconds} s ago` : ago(at);
  },
};

export function showTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const text = STYLES[time.dataset.style](new Date(time.dateTime));
    if (time.textContent !== text) time.textContent = text;
  }
}
