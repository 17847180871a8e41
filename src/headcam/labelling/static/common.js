export const byId = (id) => document.getElementById(id);

export function tell(text) {
  byId("message").textContent = text;
  byId("message").hidden = !text;
}

export async function ask(path, method = "GET", body = undefined) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body) });
  return { status: response.status, data: await response.json() };
}

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
