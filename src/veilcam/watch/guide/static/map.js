// The map of motion, and what is drawn on it. Positions are fractions of the frame.

export const KINDS = { mask: "Screen", ignore: "Resting place" };

const SHADES = ["#14181f", "#4a2f3a", "#8a4438", "#cf7a2e", "#ffc857"];

export function element(tag, className = "", ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function paint(map, levels, note = "") {
  const canvas = map.querySelector("canvas");
  [canvas.width, canvas.height] = levels.length ? [levels[0].length, levels.length] : [16, 12];
  const context = canvas.getContext("2d");
  levels.forEach((row, y) => row.forEach((level, x) => {
    context.fillStyle = SHADES[level];
    context.fillRect(x, y, 1, 1);
  }));
  map.querySelector(".note").textContent = note;
}

export function place(node, [left, top, right, bottom]) {
  const size = right === undefined ? {} : { width: right - left, height: bottom - top };
  for (const [name, share] of Object.entries({ left, top, ...size })) {
    node.style[name] = `${100 * share}%`;
  }
  return node;
}

export function zoneNode(kind, box) {
  return place(element("div", `zone ${kind}`, element("span", "", KINDS[kind])), box);
}

export function showWalk(map, { camera, walk, map: levels }) {
  paint(map, levels.map(row => row.map(() => 0)));
  map.querySelectorAll(".zone, .dot").forEach(node => node.remove());
  map.append(
    ...Object.keys(KINDS).flatMap(kind => camera[kind].map(box => zoneNode(kind, box))),
    ...walk.visited.map(point => place(element("div", "dot"), point)),
    ...(walk.here ? [place(element("div", "dot here"), walk.here)] : []),
  );
}
