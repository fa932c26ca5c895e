/** Signing in: by a link with the token or a single-use code, or by typing either. */

import { send, token, TOKEN } from "./api.js";
import { byId, setText } from "./dom.js";
import { app, update, whenChanged } from "./state.js";

const CODE = /^([0-9a-z]{4}[- ]?){3}$/i;
const WRONG_TOKEN = "The token is wrong. Open the link that Orderwire prints when it starts, or enter a new code.";
const field = byId("sign-in-secret", HTMLInputElement);
const fault = byId("sign-in-fault");

/**
 * Not by URLSearchParams, which would turn a token's + into a space.
 * @param {string} link
 * @returns {Record<string, string | undefined>}
 */
function fragmentOf(link) {
  const found = link.matchAll(/[#&](token|pair|chat)=(.*?)(?=&(?:token|pair|chat)=|$)/g);
  const decoded = (/** @type {string} */ text) => text.replace(/%[0-7][0-9a-f]/gi, decodeURIComponent);
  return Object.fromEntries(Array.from(found, ([, name, value]) => [name, decoded(value)]));
}

/** @param {{token?: string, pair?: string}} given */
async function signInWith(given) {
  setText(fault, "");
  try {
    const secret = given.pair ? (await send("/pair", { code: given.pair })).token : given.token;
    if (secret && !/^[!-~]+$/.test(secret)) throw new Error(WRONG_TOKEN);
    if (secret) localStorage.setItem(TOKEN, secret);
  } catch (error) {
    setText(fault, /** @type {Error} */ (error).message);
  }
  update({ link: token() ? "up" : "signed-out" });
}

/** Takes what the address bar's link holds, and clears it. Gives the chat that it names. */
export async function openLink() {
  const given = fragmentOf(location.hash);
  if (location.hash) history.replaceState(history.state, "", location.pathname);
  await signInWith(given);
  return given.chat;
}

/** @param {() => unknown} onSignedIn */
export function offerSignIn(onSignedIn) {
  byId("sign-in-form").onsubmit = async (event) => {
    event.preventDefault();
    const text = field.value.trim();
    // Twelve characters could be a short token too, but only a code is shown with dashes or in capitals.
    const isCode = CODE.test(text) && (text.length > 12 || text === text.toUpperCase());
    localStorage.removeItem(TOKEN);
    await signInWith(/#(token|pair|chat)=/.test(text) ? fragmentOf(text) : { [isCode ? "pair" : "token"]: text });
    if (app.link === "signed-out") return;
    field.value = "";
    onSignedIn();
  };
}

whenChanged(
  () => app.link === "signed-out" && Boolean(token()),
  (wrong) => wrong && !fault.textContent && setText(fault, WRONG_TOKEN),
);
