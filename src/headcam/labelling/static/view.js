// Draws a frame's boxes, and zooms. Places are in the frame's own pixels.
import { byId } from "./common.js";

export const KINDS = {
  wearer_left: ["Wearer's left hand", "#3d9bff"],
  wearer_right: ["Wearer's right hand", "#8fe3ff"],
  partner_left: ["Partner's left hand", "#ff7a2e"],
  partner_right: ["Partner's right hand", "#f0e442"],
  face: ["Head with a face", "#ffffff"],
  head: ["Head without a face", "#3fe0a5"],
  wearer: ["Wearer's hand, side unclear", "#b9a4ff"],
  partner: ["Partner's hand, side unclear", "#ffb3c7"],
};
const UNNAMED = ["Press 1 to 8", "#ff3cc8"];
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
  const area = ([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1);
  layer.replaceChildren();
  // Small boxes lie on top, so that each can be reached.
  for (const each of boxes.toSorted((a, b) => area(b.box) - area(a.box))) {
    const index = boxes.indexOf(each), [x1, y1, x2, y2] = each.box;
    const [label, colour] = KINDS[each.kind] ?? UNNAMED;
    const group = shape("g", { "data-index": index }, layer);
    group.style.setProperty("--colour", colour);
    group.classList.toggle("selected", index === selected);
    group.classList.toggle("unsure", each.unsure);
    shape("rect", { x: x1, y: y1, width: x2 - x1, height: y2 - y1 }, group);
    const where = { x: x1, y: Math.max(y1 - 5 * unit, 13 * unit), "font-size": 13 * unit };
    shape("text", where, group).textContent = label + (each.unsure ? "?" : "");
    for (const [i, j] of index === selected ? [[0, 1], [2, 1], [0, 3], [2, 3]] : []) {
      shape("circle", { cx: each.box[i], cy: each.box[j], r: 6 * unit, "data-corner": `${i}${j}` }, group);
    }
  }
}

export function zoom(frame, factor = 0, at = { x: 0, y: 0 }) {
  const old = view.viewBox.baseVal;
  const width = Math.min(Math.max(old.width / factor || frame.width, frame.width / MAX_ZOOM), frame.width);
  const height = (width * frame.height) / frame.width, share = width / (old.width || width);
  const inside = (value, most) => Math.min(Math.max(value, 0), most);
  const x = inside(at.x - (at.x - old.x) * share, frame.width - width);
  const y = inside(at.y - (at.y - old.y) * share, frame.height - height);
  view.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
}
