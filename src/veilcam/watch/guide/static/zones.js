// The zone editor. Mouse, finger and pen all come as pointer events.

import { KINDS, element, place, zoneNode } from "./map.js";

const SMALLEST = 0.04;
const KEY_STEP = 0.02;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rounded = box => box.map(share => Math.round(1000 * share) / 1000);

function moved([left, top, right, bottom], dx, dy) {
  [dx, dy] = [clamp(dx, -left, 1 - right), clamp(dy, -top, 1 - bottom)];
  return [left + dx, top + dy, right + dx, bottom + dy];
}

function resized([left, top, right, bottom], dx, dy) {
  return [left, top, clamp(right + dx, left + SMALLEST, 1), clamp(bottom + dy, top + SMALLEST, 1)];
}

function spanned([x, y], dx, dy) {
  return [Math.min(x, x + dx), Math.min(y, y + dy), Math.max(x, x + dx), Math.max(y, y + dy)];
}

export class ZoneEditor {
  #zones = [];
  #selected = null;
  #drag = null;

  // `kind()` gives the kind to draw, `changed(zones)` gets all boxes by kind, and `selected` a flag.
  constructor(map, { kind, changed, selected }) {
    Object.assign(this, { map, kind, changed, selected });
    map.addEventListener("pointerdown", event => this.#begin(event));
    map.addEventListener("pointermove", event => this.#follow(event));
    map.addEventListener("pointerup", event => this.#end(event, true));
    map.addEventListener("pointercancel", event => this.#end(event, false));
  }

  load(camera) {
    [...this.#zones].forEach(zone => this.#drop(zone));
    this.#drag = null;
    for (const kind of Object.keys(KINDS)) camera[kind].forEach(box => this.#create(kind, box));
  }

  add() {
    this.#create(this.kind(), [0.4, 0.4, 0.6, 0.6]).node.focus();
    this.#commit();
  }

  removeSelected() {
    this.#drop(this.#selected);
    this.#commit();
  }

  #create(kind, box) {
    const zone = { kind, node: zoneNode(kind, box) };
    zone.node.append(element("div", "corner"));
    zone.node.tabIndex = 0;
    zone.node.setAttribute("role", "application");
    zone.node.setAttribute("aria-describedby", "keys");
    zone.node.addEventListener("focus", () => this.#select(zone));
    zone.node.addEventListener("keydown", event => this.#press(event, zone));
    this.#zones.push(zone);
    this.map.append(zone.node);
    this.#set(zone, box);
    return zone;
  }

  #set(zone, box) {
    place(zone.node, zone.box = rounded(box));
    const [left, top, right, bottom] = zone.box.map(share => Math.round(100 * share));
    const where = `${left} to ${right}% across, ${top} to ${bottom}% down`;
    zone.node.setAttribute("aria-label", `${KINDS[zone.kind]}, ${where}`);
  }

  #drop(zone) {
    this.#zones = this.#zones.filter(other => other !== zone);
    zone.node.remove();
    this.#select(null);
  }

  #select(zone) {
    this.#selected = zone;
    for (const other of this.#zones) other.node.classList.toggle("selected", other === zone);
    this.selected(zone !== null);
  }

  #commit() {
    const boxes = kind => this.#zones.filter(zone => zone.kind === kind).map(zone => zone.box);
    this.changed({ mask: boxes("mask"), ignore: boxes("ignore") });
  }

  #point({ clientX, clientY }) {
    const { left, top, width, height } = this.map.getBoundingClientRect();
    return [clamp((clientX - left) / width, 0, 1), clamp((clientY - top) / height, 0, 1)];
  }

  #begin(event) {
    if (this.#drag || event.button) return;
    event.preventDefault();
    const from = this.#point(event);
    const hit = this.#zones.find(zone => zone.node.contains(event.target));
    const zone = hit ?? this.#create(this.kind(), [...from, ...from]);
    const change = !hit ? spanned : event.target.matches(".corner") ? resized : moved;
    this.#drag = { pointer: event.pointerId, zone, from, before: zone.box, change, isNew: !hit };
    this.map.setPointerCapture(event.pointerId);
    zone.node.focus({ preventScroll: true });
  }

  #follow(event) {
    if (this.#drag?.pointer !== event.pointerId) return;
    const { zone, from, before, change } = this.#drag;
    const [x, y] = this.#point(event);
    this.#set(zone, change(before, x - from[0], y - from[1]));
  }

  #end(event, finished) {
    if (this.#drag?.pointer !== event.pointerId) return;
    const { zone, before, isNew } = this.#drag;
    const [left, top, right, bottom] = zone.box;
    this.#drag = null;
    if (isNew && (!finished || Math.min(right - left, bottom - top) < SMALLEST)) this.#drop(zone);
    else if (!finished) this.#set(zone, before);
    else if (String(zone.box) !== String(before)) this.#commit();
  }

  #press(event, zone) {
    if (event.key in ARROWS) {
      const steps = ARROWS[event.key].map(sign => sign * KEY_STEP);
      this.#set(zone, (event.shiftKey ? resized : moved)(zone.box, ...steps));
      this.#commit();
    } else if (event.key === "Delete" || event.key === "Backspace") {
      this.removeSelected();
    } else {
      return;
    }
    event.preventDefault();
  }
}
