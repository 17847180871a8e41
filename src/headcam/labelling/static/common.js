export const byId = (id) => document.getElementById(id);

export function tell(text) {
  byId("message").textContent = text;
  byId("message").hidden = !text;
}

export async function ask(path, method = "GET", body = undefined) {
  const headers = { "Content-Type": "application/json" };
  try {
    const response = await fetch(path, { method, headers, body: body && JSON.stringify(body) });
    return { status: response.status, data: await response.json() };
  } catch {
    return { status: 0, data: { error: "headcam label does not answer. Run it again, and open the new address." } };
  }
}

// Changes reach the server one by one. Each task says whether it was saved.
let queue = Promise.resolve(), waiting = 0;

export function inTurn(task) {
  waiting += 1;
  byId("saved").textContent = "Saving";
  queue = queue.then(task).catch(() => false).then((isSaved) => {
    waiting -= 1;
    byId("saved").textContent = !isSaved ? "Not saved" : waiting ? "Saving" : "Saved";
  });
}

export const allSent = () => queue;
addEventListener("beforeunload", (event) => waiting && event.preventDefault());

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
