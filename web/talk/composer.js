/** Typing, and the toggles beside the talk button. */

import { changeSettings } from "../chats/active.js";
import { byId, setIcon } from "../dom.js";
import { onPress } from "../notice.js";
import { allowReading, hush } from "../sound/reader.js";
import { app, update, watch, whenChanged } from "../state.js";
import { post } from "./outbox.js";

const TYPING = "orderwire-typing";
const form = byId("composer", HTMLFormElement);
const field = byId("message", HTMLTextAreaElement);
const keyboard = byId("keyboard", HTMLButtonElement);
const speaker = byId("speaker", HTMLButtonElement);
const touch = matchMedia("(pointer: coarse)");

const draftKey = () => `orderwire-draft-${app.chat?.id}`;

function edited() {
  if (field.value) localStorage.setItem(draftKey(), field.value);
  else localStorage.removeItem(draftKey());
  byId("send", HTMLButtonElement).disabled = !field.value.trim();
  // Its wrapper holds a hidden copy, which gives the field its height.
  byId("message-box").dataset.text = field.value;
}

/** @param {string} text */
function say(text) {
  if (!app.chat || !text) return;
  hush();
  allowReading();
  post({ chatId: app.chat.id, text });
}

field.oninput = edited;
field.onkeydown = (event) => {
  // A phone's keyboard has no Shift+Enter, so there Enter makes a new line.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || touch.matches) return;
  event.preventDefault();
  form.requestSubmit();
};
form.onsubmit = (event) => {
  event.preventDefault();
  say(field.value.trim());
  field.value = "";
  edited();
  field.focus();
};

keyboard.onclick = () => {
  const typing = Boolean(form.hidden);
  localStorage.setItem(TYPING, typing ? "yes" : "");
  form.hidden = !typing;
  if (typing) field.focus();
  update({});
};

onPress(speaker, () => (hush(), changeSettings({ audio_response: !app.chat?.settings.audio_response })));
for (const idea of byId("ideas").querySelectorAll("button")) idea.onclick = () => say(idea.textContent ?? "");

whenChanged(draftKey, (key) => {
  field.value = localStorage.getItem(key) ?? "";
  edited();
});
watch(() => {
  const spoken = app.chat?.settings.audio_response ?? true;
  form.hidden = !app.chat || !localStorage.getItem(TYPING);
  keyboard.ariaPressed = String(!form.hidden);
  speaker.ariaPressed = String(spoken);
  keyboard.disabled = speaker.disabled = !app.chat;
  setIcon(speaker, spoken ? "speaker" : "speaker-off");
});
