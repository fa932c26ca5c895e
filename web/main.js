/** Joins the page's controls to the call and the captions. */

import { json, signIn } from "./api.js";
import { call } from "./call.js";
import { showCaptions } from "./captions.js";

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
function byId(id, type) {
  const found = document.getElementById(id);
  if (found instanceof type) return found;
  throw new TypeError(`The page has no ${id}.`);
}

const project = byId("project", HTMLSelectElement);
const callButton = byId("call", HTMLButtonElement);
const hangUpButton = byId("hang-up", HTMLButtonElement);
const status = byId("status", HTMLElement);
const problem = byId("problem", HTMLElement);

let captions = new AbortController();

/** @param {Error} error */
function report(error) {
  problem.textContent = error.message;
}

/** Opens the chosen project's chat, and gives its id. */
async function openChat() {
  captions.abort();
  const { signal } = (captions = new AbortController());
  const { id } = await json("/api/chats", { project_dir: project.value });
  showCaptions(id, byId("captions", HTMLElement), signal).catch(() => {
    if (!signal.aborted) problem.textContent ||= "The captions stopped. Check that `orderwire` is running.";
  });
  return id;
}

/** @param {boolean} calling */
function showCalling(calling) {
  project.disabled = callButton.hidden = calling;
  hangUpButton.hidden = !calling;
  status.textContent = calling ? "Calling…" : "The call has ended.";
  (calling ? hangUpButton : callButton).focus();
}

async function placeCall() {
  const hangUp = new AbortController();
  hangUpButton.onclick = window.onpagehide = () => hangUp.abort();
  problem.textContent = "";
  showCalling(true);
  const connected = () => (status.textContent = "On the line. Just talk.");
  await call(openChat, byId("earpiece", HTMLAudioElement), hangUp.signal, connected).catch(report);
  showCalling(false);
}

async function start() {
  signIn();
  const [{ projects }, { chats }] = await Promise.all([json("/api/projects"), json("/api/chats")]);
  if (!projects.length) throw new Error("There are no projects. Set DEVELOPER_DIR, or start Orderwire in a repo.");
  project.replaceChildren(...projects.map((/** @type {string} */ name) => new Option(name, name)));
  project.value = projects.includes(chats[0]?.name) ? chats[0].name : projects[0];
  project.disabled = callButton.disabled = false;
  problem.textContent = "";
  await openChat();
}

callButton.onclick = placeCall;
project.onchange = () => openChat().catch(report);
// The link may be pasted into a tab that already shows the page.
window.onhashchange = () => start().catch(report);
start().catch(report);
