// Fetching from the monitor, and changing the page in place.
import { showTimes } from "./times.js";

const PATIENCE_MS = 4000;

export async function request(path, options = {}) {
  // fetch refuses an address with a password in it, which a bookmark may have.
  const url = new URL(path, location.origin + location.pathname);
  const control = new AbortController();
  setTimeout(() => control.abort(), PATIENCE_MS);
  const reply = await fetch(url, { ...options, signal: control.signal });
  if (!reply.ok) throw Object.assign(new Error(reply.statusText), { status: reply.status });
  return reply;
}

export function parse(html) {
  const { body } = new DOMParser().parseFromString(html, "text/html");
  showTimes(body);
  return body;
}

// These attributes hold the reader's state, not the monitor's.
const KEPT = new Set(["open", "style", "aria-disabled"]);
const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

/** Make `target` hold what `source` holds, so that focus and a screen reader's place survive. */
export function patch(target, source) {
  const spare = [...target.childNodes];
  const wanted = [...source.childNodes].map((node) => {
    const index = spare.findIndex((old) => identity(old) === identity(node));
    return index < 0 ? node : update(spare.splice(index, 1)[0], node);
  });
  for (const old of spare) old.remove();
  wanted.forEach((node, index) => {
    if (target.childNodes[index] !== node) target.insertBefore(node, target.childNodes[index]);
  });
}

function update(old, node) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    return old;
  }
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    if (KEPT.has(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (!node.hasAttribute("data-lazy")) patch(old, node);
  return old;
}
