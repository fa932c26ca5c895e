/** Opening, resetting and deleting chats. */

import { get, send } from "../api.js";
import { byId, element, icon, reconcile } from "../dom.js";
import { announce, ask, button, onPress } from "../notice.js";
import { go } from "../screens.js";
import { app, update } from "../state.js";
import { loadChats, setChat } from "./active.js";

const picker = byId("projects", HTMLDialogElement);
const search = byId("project-search", HTMLInputElement);

/** @param {Chat} chat */
export function openChat(chat) {
  setChat(chat);
  go("talk");
}

/** @param {Session} session */
export async function resume(session) {
  openChat(await send(`/api/sessions/${encodeURIComponent(session.id)}/resume`));
}

/** @param {Chat} chat */
export async function offerActions(chat) {
  const action = await ask(chat.name, chat.project_dir, { "Reset chat": "plain", "Delete chat": "plain warn" });
  if (action === "Reset chat") {
    const text = "The agent forgets this conversation and starts afresh. You can still read it here.";
    if (!(await ask(`Reset ${chat.name}?`, text, { Reset: "danger" }))) return;
    await send(`/api/chats/${chat.id}/reset`);
    announce(`${chat.name} was reset.`);
  } else if (action) {
    const text = "Its history and settings are deleted for good. The project's files and notes stay.";
    if (!(await ask(`Delete ${chat.name}?`, text, { Delete: "danger" }))) return;
    await send(`/api/chats/${chat.id}`, {}, "DELETE");
    update({ chats: app.chats?.filter(({ id }) => id !== chat.id) });
    announce(`${chat.name} was deleted.`);
    byId("chats-title").focus();
  }
  await loadChats();
}

/** @param {string} name */
function projectRow(name) {
  const open = () => (picker.close(), send("/api/chats", { project_dir: name }).then(openChat));
  const known = app.chats?.some((chat) => chat.name === name && !chat.resumed);
  return element("li", "", button("project", open, icon("folder"), element("span", "", name), known && element("small", "", "Has a chat")));
}

async function pickProject() {
  /** @type {{projects: string[]}} */
  const { projects } = await get("/api/projects");
  const none = projects.length
    ? "No project has that name."
    : "There are no projects. Set DEVELOPER_DIR to the folder that holds them, or start Orderwire in a repo.";
  const show = () => {
    const names = projects.filter((name) => name.toLowerCase().includes(search.value.trim().toLowerCase()));
    reconcile(byId("project-list"), [
      ...names.map((name) => /** @type {import("../dom.js").Part} */ ([[name], () => projectRow(name)])),
      !names.length && [none, () => element("li", "hint", none)],
    ]);
  };
  search.value = "";
  search.oninput = show;
  byId("project-list").replaceChildren();
  show();
  picker.showModal();
}

for (const id of ["new-chat", "first-chat", "choose-project"]) onPress(byId(id), pickProject);
byId("projects-close").onclick = () => picker.close();
