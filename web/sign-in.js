/**
 * Signing in, by a link with the token or a single-use code or by typing either, and signing out.
 * Either way the browser ends up with a token of its own, which can be signed out alone.
 */

import { get, Refused, request, send } from "./api.js";
import { beginSignIn, deviceId, token, TOKEN } from "./credentials.js";
import { byId, setText } from "./dom.js";
import { app, update, whenChanged } from "./state.js";

const WRONG_TOKEN = "The token is wrong. Open the link that Orderwire prints when it starts, or enter a new code.";
const SIGNED_OUT = "This device has been signed out. Open the link that Orderwire prints, or enter a new code.";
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

/** @param {string} text */
const couldBeCode = (text) => /^[0-9a-z]{12}$/i.test(text.replace(/[\s\p{Pd}]/gu, ""));

/** @param {string} ownToken */
async function removeDevice(ownToken) {
  // It is kept alive through the reload that follows a sign-out.
  const options = { method: "DELETE", keepalive: true };
  if (deviceId(ownToken)) await request(`/api/devices/${deviceId(ownToken)}`, options, ownToken).catch(() => {});
}

/** A gateway that is away has not said otherwise. */
async function isSignedIn() {
  if (!token() || app.link === "signed-out") return false;
  return get("/api/version").then(
    () => true,
    (error) => !(error instanceof Refused && error.status === 401),
  );
}

/** Trades the main token for one of the device's own. While that fails, the main token still serves. */
async function becomeDevice() {
  const main = token();
  if (!main || deviceId(main)) return;
  const own = await send("/api/devices").catch(() => null);
  if (!own) return;
  // Another tab may have been quicker.
  if (token() === main) localStorage.setItem(TOKEN, own.token);
  else await removeDevice(own.token);
}

/**
 * A browser that is signed in stays as it is, since the link may be an old one from a bookmark.
 * @param {{token?: string, pair?: string}} given With both, the token is tried if the code is refused.
 */
async function signInWith(given) {
  const stays = Boolean(given.token || given.pair) && (await isSignedIn());
  let [secret, why] = [given.token, ""];
  if (given.pair) {
    try {
      secret = (await send("/pair", { code: given.pair })).token;
      // The code is used up all the same, so that nobody else can take it from the link.
      if (stays && secret) await removeDevice(secret);
    } catch (error) {
      why = /** @type {Error} */ (error).message;
      if (!(error instanceof Refused)) secret = undefined;
    }
  }
  if (secret && !/^[!-~]+$/.test(secret)) [secret, why] = [undefined, why || WRONG_TOKEN];
  if (secret && !stays) {
    beginSignIn(secret);
    update({ link: "up" });
  }
  if (!token()) update({ link: "signed-out" });
  await becomeDevice();
  if (app.link !== "signed-out") setText(fault, "");
  else if (why) setText(fault, why);
}

export function signOut() {
  removeDevice(token());
  localStorage.clear();
  update({ link: "signed-out" });
  history.replaceState(null, "");
  location.reload();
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
    // Twelve letters and digits could be a token too.
    const typed = { token: text, pair: couldBeCode(text) ? text : undefined };
    setText(fault, "");
    await signInWith(/#(token|pair|chat)=/.test(text) ? fragmentOf(text) : typed);
    if (app.link === "signed-out") return;
    field.value = "";
    onSignedIn();
  };
  // Another tab has signed in or out.
  addEventListener("storage", ({ key }) => {
    if (key !== TOKEN && key !== null) return;
    const wasOut = app.link === "signed-out";
    if (wasOut || !token()) update({ link: token() ? "up" : "signed-out" });
    if (wasOut && token()) onSignedIn();
  });
}

whenChanged(
  () => app.link === "signed-out" && Boolean(token()),
  (wrong) => wrong && !fault.textContent && setText(fault, deviceId() ? SIGNED_OUT : WRONG_TOKEN),
);
