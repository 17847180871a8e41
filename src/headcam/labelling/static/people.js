// Naming and merging each recording's people, by their thumbnails.
import { ask, byId, element, tell } from "./common.js";

// Each is decoded once, and kept as the list is drawn again.
const thumbnails = new Map();

function thumbnail(recording, track) {
  const src = `people/${recording}/${track}.jpg`;
  if (!thumbnails.has(src)) thumbnails.set(src, element("img", { loading: "lazy", src, alt: `Track ${track}` }));
  return thumbnails.get(src);
}

async function edit(recording, wanted) {
  const { status, data } = await ask(`people/${recording}`, "POST", wanted).catch(() => ({
    data: { error: "That was not saved. Run headcam label again." },
  }));
  tell(status === 200 ? "" : data.error);
  byId("saved").textContent = status === 200 ? "Saved" : "Not saved";
  // Drawing again after a name would take the cursor out of the next one.
  if (status === 200 && !wanted.names) draw(data);
}

function row(recording, { person, name, first_s, last_s, tracks }) {
  const tick = element("input", { type: "checkbox", value: person });
  const field = element("input", { value: name ?? "", placeholder: "Name", maxLength: 100, ariaLabel: `Name of ${person}` });
  field.onchange = () => edit(recording, { names: { [person]: field.value } });
  const label = element("label", {}, tick, ` Person ${person}, ${first_s.toFixed(0)} to ${last_s.toFixed(0)} s`);
  const strips = element("div", {}, ...tracks.map((track) => thumbnail(recording, track)));
  return element("div", { className: "person" }, label, field, strips);
}

function draw(recordings) {
  const sections = recordings.map(({ number, name, people }) => {
    const section = element("section"), ticked = () => [...section.querySelectorAll(":checked")].map((t) => +t.value);
    const merge = () => (ticked().length > 1 ? edit(number, { merge: [ticked()] }) : tell("Tick two people or more."));
    const reset = () => confirm("Undo all names and merges of this recording?") && edit(number, { reset: true });
    section.append(
      element("h2", {}, name),
      element("button", { onclick: merge }, "Merge the ticked people"),
      element("button", { onclick: reset }, "Undo all names and merges"),
      ...(people.length ? people.map((person) => row(number, person)) : [element("p", {}, "No one has a number.")]),
    );
    return section;
  });
  byId("people").replaceChildren(...(sections.length ? sections : [element("p", {}, "Stills have no people to follow.")]));
}

for (const tab of ["frames", "people"]) {
  byId(`show-${tab}`).onclick = async (event) => {
    event.target.blur();
    for (const each of ["frames", "people"]) {
      byId(each).hidden = each !== tab;
      byId(`show-${each}`).ariaPressed = each === tab;
    }
    if (tab === "people") draw((await ask("people")).data);
  };
}
