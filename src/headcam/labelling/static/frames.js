// Coding frames: each change goes to the server at once, and in order.
import { ask, byId, element, inTurn, tell } from "./common.js";
import { KINDS, drawBoxes, pan, pixelsPerPoint, placeOf, view, zoom } from "./view.js";

const MIDDLE = 2, NEIGHBOUR_KEYS = { q: 0, w: 1, e: 3, r: 4 };
const LOOKING = ["Looking further before", "Looking just before", "", "Looking just after", "Looking further after"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STATES = { open: "not finished", done: "done", cannot_tell: "cannot tell" };
const MIN_DRAG_POINTS = 4, ARROW_POINTS = 4, PAN_POINTS = 60, PICTURES_KEPT = 30;

const { blind, file, frames } = (await ask("frames")).data;
const pictures = new Map(), undoable = [];
let index = 0, selected = -1, pointer = null, drag = null, peeking = null;
let isShown = false, isStopped = false;
const frame = () => frames[index];

function picture(number, neighbour) {
  const path = `frames/${number}/${neighbour}.jpg`;
  if (!pictures.has(path)) {
    const loading = fetch(path).then(async (response) => {
      if (!response.ok) throw new Error(response.statusText);
      return URL.createObjectURL(await response.blob());
    });
    loading.catch(() => pictures.delete(path));
    pictures.set(path, loading);
    for (const [oldest, old] of [...pictures].slice(0, -PICTURES_KEPT)) {
      pictures.delete(oldest);
      old.then(URL.revokeObjectURL, () => {});
    }
  }
  return pictures.get(path);
}

function draw() {
  const finished = frames.filter((each) => each.state !== "open").length, { name, time_s, state } = frame();
  const time = time_s === null ? "" : ` at ${time_s.toFixed(2)} s`;
  byId("where").textContent = `Frame ${index + 1}: ${name}${time} (${STATES[state]})`;
  byId("count").textContent = `${finished} of ${frames.length} finished`;
  Object.assign(byId("progress"), { max: frames.length, value: finished });
  drawBoxes(isShown ? frame().boxes : [], selected);
}

const nextOpen = () => frames.map((_, step) => (index + 1 + step) % frames.length).find((i) => frames[i].state === "open");

function looking(text) {
  byId("looking").textContent = text;
  view.classList.toggle("peeking", text !== "");
}

async function show(number) {
  [index, selected, isShown, drag] = [(number + frames.length) % frames.length, -1, false, null];
  const wanted = (peeking = [index, MIDDLE]), image = byId("picture");
  image.removeAttribute("href");
  delete view.dataset.frame;
  if (!isStopped) tell("");
  looking("Reading the recording");
  zoom(frame());
  draw();
  const address = await picture(...wanted).catch(() => null);
  if (wanted !== peeking) return;
  if (!address) {
    looking("");
    return isStopped || tell("This frame cannot be shown. Check that headcam label is running and the video is there.");
  }
  // A frame can be marked done only once its picture is there.
  image.onload = () => {
    if (wanted !== peeking) return;
    [isShown, view.dataset.frame] = [true, index];
    looking("");
    draw();
    picture(nextOpen() ?? index, MIDDLE);
  };
  for (const side of ["width", "height"]) image.setAttribute(side, frame()[side]);
  image.setAttribute("href", address);
}

function save(number) {
  const own = frames[number], { boxes, state } = structuredClone(own);
  inTurn(async () => {
    // A frame that was replaced by another tab's has nothing left to save.
    if (frames[number] !== own || isStopped) return false;
    const { status, data } = await ask(`frames/${number}`, "PUT", { revision: own.revision, boxes, state });
    if (status === 200) own.revision = data.revision;
    else if (status === 409) await takeNewer(number, data);
    else {
      isStopped = true;
      tell(`The latest changes were not saved: ${data.error}${status ? " Then reload this page." : ""}`);
    }
    return status === 200;
  });
}

async function takeNewer(number, newer) {
  frames[number] = newer;
  undoable.length = 0;
  await show(number);
  tell("This frame was changed in another tab. That version is kept and shown; make your change again.");
}

const snapshot = () => ({ number: index, ...structuredClone({ boxes: frame().boxes, state: frame().state }) });

function commit(before) {
  if (frame().state === "done" && frame().boxes.some((each) => !each.kind)) frame().state = "open";
  if (before) undoable.push(before);
  save(index);
  tell("");
  draw();
}

function change(action, isNewStep = true) {
  const before = isNewStep && snapshot();
  action(frame().boxes[selected]);
  commit(before);
}

async function undo() {
  const { number, boxes, state } = undoable.pop();
  Object.assign(frames[number], { boxes, state });
  save(number);
  selected = -1;
  if (number === index) draw();
  else await show(number);
}

function finish(state) {
  const unnamed = frame().boxes.findIndex((each) => !each.kind);
  if (state === "done" && unnamed >= 0) {
    selected = unnamed;
    draw();
    return tell("Name this box with 1 to 8, or delete it.");
  }
  change(() => (frame().state = state));
  const next = nextOpen();
  if (next === undefined) tell(`All frames are finished, in ${file}. Name people under People, or close this page and stop the command with Ctrl+C.`);
  else show(next);
}

function inFrame([x1, y1, x2, y2]) {
  const { width, height } = frame(), within = (value, most) => Math.min(Math.max(value, 0), most);
  const [left, right] = [within(x1, width), within(x2, width)].sort((a, b) => a - b);
  const [top, bottom] = [within(y1, height), within(y2, height)].sort((a, b) => a - b);
  return [left, top, right, bottom];
}

const isVisible = ([x1, y1, x2, y2]) => Math.min(x2 - x1, y2 - y1) >= MIN_DRAG_POINTS * pixelsPerPoint();

function add(box) {
  selected = frame().boxes.push({ box: inFrame(box), kind: null, unsure: false }) - 1;
}

function remove() {
  frame().boxes.splice(selected, 1);
  selected = -1;
}

function middle() {
  const { x, y, width, height } = view.viewBox.baseVal;
  return pointer ? placeOf(pointer) : { x: x + width / 2, y: y + height / 2 };
}

async function peek(neighbour) {
  const wanted = (peeking = [index, neighbour]), address = await picture(...wanted).catch(() => null);
  if (!address || peeking !== wanted) return;
  byId("picture").setAttribute("href", address);
  looking(LOOKING[neighbour]);
}

function press(key, { shiftKey, repeat } = {}) {
  const box = frame().boxes[selected], kind = Object.keys(KINDS)[key - 1];
  if (isStopped || drag) return false;
  if (key === "b" || key === "s") show(index + (key === "b" ? -1 : 1));
  else if (key === "x") finish("cannot_tell");
  else if (key === "z" && undoable.length) undo();
  else if (!isShown) return false;
  else if (key === "Enter") finish("done");
  else if (key in NEIGHBOUR_KEYS) peek(NEIGHBOUR_KEYS[key]);
  else if (key === " ") selected = (selected + 1) % Math.max(frame().boxes.length, 1);
  else if (key === "h") view.classList.add("bare");
  else if (key === "Escape") selected = -1;
  else if ("+=-0".includes(key)) zoom(frame(), { "-": 1 / 1.5, 0: 0 }[key] ?? 1.5, middle());
  else if (key === "n") {
    const { x, y } = middle(), half = view.viewBox.baseVal.width / 24;
    change(() => add([x - half, y - half, x + half, y + half]));
  } else if (!box && key in ARROWS) pan(frame(), ...ARROWS[key].map((way) => way * PAN_POINTS * pixelsPerPoint()));
  else if (!box) return false;
  else if (kind) change(() => (box.kind = kind));
  else if (key === "u") change(() => (box.unsure = !box.unsure));
  else if (key === "Delete" || key === "Backspace") change(remove);
  else if (key in ARROWS) {
    const [across, down] = ARROWS[key].map((way) => way * ARROW_POINTS * pixelsPerPoint());
    const moved = inFrame(box.box.map((value, i) => value + (i % 2 ? down : across) * (i > 1 || !shiftKey)));
    if (isVisible(moved)) change(() => (box.box = moved), !repeat); // one undo for a held key
  } else return false;
  draw();
  return true;
}

view.addEventListener("pointerdown", (event) => {
  if (!isShown || isStopped || event.button) return;
  const at = placeOf(event), group = event.shiftKey ? null : event.target.closest("[data-index]");
  const before = snapshot();
  if (group) selected = Number(group.dataset.index);
  else add([at.x, at.y, at.x, at.y]);
  const edges = group ? (event.target.dataset.corner ?? "0123") : "23";
  drag = { before, at, edges, from: group ? [...frame().boxes[selected].box] : [at.x, at.y, at.x, at.y] };
  view.setPointerCapture(event.pointerId);
  draw();
});

view.addEventListener("pointermove", (event) => {
  pointer = event;
  if (!drag) return;
  const { x, y } = placeOf(event), way = [x - drag.at.x, y - drag.at.y];
  // A click that slips only selects.
  drag.hasBegun ||= Math.hypot(...way) >= MIN_DRAG_POINTS * pixelsPerPoint();
  if (!drag.hasBegun) return;
  frame().boxes[selected].box = inFrame(drag.from.map((value, i) => value + way[i % 2] * drag.edges.includes(i)));
  draw();
});

view.addEventListener("lostpointercapture", () => {
  if (!drag) return;
  const { before, from } = drag, { box } = frame().boxes[selected];
  drag = null;
  if (String(box) !== String(from) && isVisible(box)) return commit(before);
  frame().boxes = before.boxes;
  if (selected >= before.boxes.length) selected = -1;
  draw();
});

view.addEventListener("pointerleave", () => (pointer = null));
view.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(frame(), 1.002 ** -event.deltaY, placeOf(event));
  draw();
});

// Letters in either case, and digits by their place, since some keyboards need Shift for them.
const keyOf = (event) => event.code.match(/^Digit([1-8])$/)?.[1] ?? (event.key.length > 1 ? event.key : event.key.toLowerCase());
addEventListener("keydown", (event) => {
  const key = keyOf(event), isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && key !== "z";
  const isOnButton = event.target.matches("button:focus-visible") && ["Enter", " "].includes(key);
  if (byId("frames").hidden || isShortcut || isOnButton) return;
  // A key that is held down must not finish frames that no one saw.
  if ((event.repeat && !(key in ARROWS)) || press(key, event)) event.preventDefault();
});

function letGo() {
  view.classList.remove("bare");
  if (isShown) peek(MIDDLE);
}

addEventListener("keyup", (event) => (keyOf(event) in NEIGHBOUR_KEYS || keyOf(event) === "h") && letGo());
addEventListener("blur", letGo);
addEventListener("resize", draw);

Object.values(KINDS).forEach(([label, colour], i) => {
  const button = element("button", {}, element("kbd", {}, i + 1), ` ${label}`);
  button.dataset.key = i + 1;
  button.style.setProperty("--colour", colour);
  byId("kinds").append(button);
});
for (const button of document.querySelectorAll("[data-key]")) {
  button.onclick = (event) => {
    if (event.detail) button.blur();
    press(button.dataset.key);
  };
}
byId("mode").textContent = blind ? "Blind coding" : "Correcting";
show(Math.max(frames.findIndex((each) => each.state === "open"), 0));
