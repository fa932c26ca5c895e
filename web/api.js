/** Requests to the gateway, signed with the stored token. */

const TOKEN = "orderwire-token";

export function token() {
  return localStorage.getItem(TOKEN) ?? "";
}

/** Takes the token from a `/#token=…` link, and out of the address bar. */
export function signIn() {
  const given = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!given) return;
  localStorage.setItem(TOKEN, decodeURIComponent(given));
  history.replaceState(null, "", location.pathname);
}

/**
 * Throws an error whose message is fit to show.
 * @param {string} path
 * @param {RequestInit & {headers?: Record<string, string>}} [options]
 */
export async function request(path, options = {}) {
  const headers = { ...options.headers, Authorization: `Bearer ${token()}` };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The gateway does not answer. Check that `orderwire` is running.");
  });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

/**
 * @param {string} path
 * @param {object} [body] Makes it a POST.
 */
export async function json(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await request(path, body && post)).json();
}

/**
 * The events of a server-sent stream. EventSource itself cannot send a token.
 * @param {Response} response
 */
export async function* events(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}
