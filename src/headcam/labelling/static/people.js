// Naming and merging each recording's people, by their thumbnails.
import { allSent, ask, byId, element, inTurn, tell } from "./common.js";

// Each is decoded once, and kept as the list is drawn again.
const thumbnails = new Map();
const note = (text) => element("p", {}, text);

// One at a time as they come into view, since slow ones would hold every connection that saves.
let loading = Promise.resolve();
const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(target);
    loading = loading.then(() => Object.assign(target, { src: target.dataset.path }).decode()).catch(() => {});
  }
});

function thumbnail(recording, track) {
  const path = `people/${recording}/${track}.jpg`;
  if (!thumbnails.has(path)) {
    const image = element("img", { alt: `Track ${track}` });
    image.dataset.path = path;
    watcher.observe(image);
    thumbnails.set(path, image);
  }
  return thumbnails.get(path);
}

function edit(recording, wanted) {
  inTurn(async () => {
    const { status, data } = await ask(`people/${recording}`, "POST", wanted);
    tell(status === 200 ? "" : data.error);
    // Drawing again after a name would take the cursor out of the next one.
    if (status === 200 && !wanted.names) byId(`recording-${recording}`)?.replaceWith(section(data));
    return status === 200;
  });
}

function row(recording, { person, name, first_s, last_s, tracks }) {
  const tick = element("input", { type: "checkbox", value: person });
  const field = element("input", { value: name ?? "", placeholder: "Name", autocomplete: "off", maxLength: 100, ariaLabel: `Name of ${person}` });
  field.onchange = () => edit(recording, { names: { [person]: field.value } });
  const label = element("label", {}, tick, ` Person ${person}, ${first_s.toFixed(0)} to ${last_s.toFixed(0)} s`);
  const strips = element("div", {}, ...tracks.map((track) => thumbnail(recording, track)));
  return element("div", { className: "person" }, label, field, strips);
}

function merge(recording) {
  const ticks = [...byId(`recording-${recording}`).querySelectorAll(":checked")];
  const names = ticks.map((tick) => tick.closest(".person").querySelector("[placeholder]").value.trim());
  const people = ticks.map((tick) => Number(tick.value)), [name = "", other] = new Set(names.filter(Boolean));
  if (people.length < 2) tell("Tick two people or more.");
  else if (other) tell(`${name} and ${other} would become one person. Clear one of the names first.`);
  else edit(recording, { merge: [people] });
}

function section({ number, name, people }) {
  const reset = () => confirm("Undo all names and merges of this recording?") && edit(number, { reset: true });
  const buttons = [
    element("button", { onclick: () => merge(number) }, "Merge the ticked people"),
    element("button", { onclick: reset }, "Undo all names and merges"),
  ];
  const tools = element("div", { className: "tools" }, element("h2", {}, name), ...(people.length ? buttons : []));
  const rows = people.length ? people.map((person) => row(number, person)) : [note("No head was followed.")];
  return element("section", { id: `recording-${number}` }, tools, ...rows);
}

async function draw() {
  byId("people").replaceChildren(note("Reading the results"));
  await allSent();
  const { status, data } = await ask("people");
  const sections = status === 200 ? data.map(section) : [note(data.error)];
  byId("people").replaceChildren(...(sections.length ? sections : [note("Stills have no people to follow.")]));
}

for (const tab of ["frames", "people"]) {
  byId(`show-${tab}`).onclick = (event) => {
    event.target.blur();
    for (const each of ["frames", "people"]) {
      byId(each).hidden = each !== tab;
      byId(`show-${each}`).ariaPressed = each === tab;
    }
    if (tab === "people") draw();
  };
}
