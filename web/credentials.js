/** What this browser keeps of its sign-in. All of its tabs share it. */

export const TOKEN = "orderwire-token";
const SIGN_IN = "orderwire-sign-in";

export const token = () => localStorage.getItem(TOKEN) ?? "";

/**
 * The id of the device whose token it is. The main token has none.
 * @param {string} [of]
 */
export const deviceId = (of = token()) => /^device\.(\w+)\./.exec(of)?.[1];

/** It is new each time that the user signs in, and stays when the main token is traded for the device's own. */
export const signInId = () => localStorage.getItem(SIGN_IN) ?? undefined;

// randomUUID needs HTTPS, and typing does not.
export const randomId = () => Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("-");

/** @param {string} given */
export function beginSignIn(given) {
  localStorage.setItem(SIGN_IN, randomId());
  localStorage.setItem(TOKEN, given);
}
