// Draws a frame's boxes, and zooms. Places are in the frame's own pixels.
import { byId } from "./common.js";

// Each has a name, a colour, and a tag that is short enough not to hide the next hand.
export const KINDS = {
  wearer_left: ["Wearer's left hand", "#3d9bff", "WL"],
  wearer_right: ["Wearer's right hand", "#8fe3ff", "WR"],
  partner_left: ["Partner's left hand", "#ff7a2e", "PL"],
  partner_right: ["Partner's right hand", "#f0e442", "PR"],
  face: ["Head with a face", "#ffffff", "Face"],
  head: ["Head without a face", "#3fe0a5", "Head"],
  wearer: ["Wearer's hand, side unclear", "#b9a4ff", "W"],
  partner: ["Partner's hand, side unclear", "#ffb3c7", "P"],
};
const UNNAMED = ["Press 1 to 8", "#ff3cc8", "?"];
const MAX_ZOOM = 12;
export const view = byId("view");

function shape(tag, attributes, parent) {
  const made = document.createElementNS(view.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return parent.appendChild(made);
}

export const pixelsPerPoint = () => 1 / (view.getScreenCTM()?.a || 1);

export function placeOf(event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(view.getScreenCTM().inverse());
}

export function drawBoxes(boxes, selected) {
  const layer = byId("boxes"), unit = pixelsPerPoint();
  const { x: left, y: top, width } = view.viewBox.baseVal, right = left + width;
  const area = ([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1);
  layer.replaceChildren();
  // Small boxes lie on top, so that each can be reached.
  for (const each of boxes.toSorted((a, b) => area(b.box) - area(a.box))) {
    const index = boxes.indexOf(each), [x1, y1, x2, y2] = each.box;
    const [label, colour, tag] = KINDS[each.kind] ?? UNNAMED;
    const group = shape("g", { "data-index": index }, layer);
    group.style.setProperty("--colour", colour);
    group.classList.toggle("selected", index === selected);
    group.classList.toggle("unsure", each.unsure);
    shape("rect", { x: x1, y: y1, width: x2 - x1, height: y2 - y1 }, group);
    const text = shape("text", { y: Math.max(y1 - 7 * unit, Math.min(top + 13 * unit, y2)), "font-size": 13 * unit }, group);
    text.textContent = (index === selected ? label : tag) + (each.unsure ? "?" : "");
    text.setAttribute("x", x1 < right ? Math.min(x1, right - text.getComputedTextLength()) : x1);
    for (const [i, j] of index === selected ? [[0, 1], [2, 1], [0, 3], [2, 3]] : []) {
      shape("circle", { cx: each.box[i], cy: each.box[j], r: 5 * unit, "data-corner": `${i}${j}` }, group);
    }
  }
}

export function zoom(frame, factor = 0, at = { x: 0, y: 0 }) {
  const old = view.viewBox.baseVal;
  const width = Math.min(Math.max(old.width / factor, frame.width / MAX_ZOOM), frame.width);
  const height = (width * frame.height) / frame.width, share = width / old.width;
  look(frame, at.x - (at.x - old.x) * share, at.y - (at.y - old.y) * share, width, height);
}

export function pan(frame, across, down) {
  const { x, y, width, height } = view.viewBox.baseVal;
  look(frame, x + across, y + down, width, height);
}

function look(frame, x, y, width, height) {
  const inside = (value, most) => Math.max(Math.min(value, most), 0);
  view.setAttribute("viewBox", `${inside(x, frame.width - width)} ${inside(y, frame.height - height)} ${width} ${height}`);
}
