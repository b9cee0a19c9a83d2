// Requests to flowdev, whose routes are in server.go.

// A Refusal says what is wrong with a request, and Gone that nothing has answered it.
export class Refusal extends Error {}
export class Gone extends Error {}

async function send(path, method) {
  const response = await fetch(`api/${path}`, { method }).catch((cause) => {
    throw new Gone("flowdev does not answer", { cause });
  });
  if (!response.ok) {
    throw new Refusal(await response.text());
  }
  return response;
}

export async function ask(route, parameters = {}) {
  const response = await send(`${route}?${new URLSearchParams(parameters)}`, "GET");
  return response.json();
}

export const press = (button) => send(button, "POST");
