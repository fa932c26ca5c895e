/** The active chat's settings. Each control is named after its setting, and saves as it changes. */

import { get, Refused, send } from "../api.js";
import { changeSettings, refreshChat } from "../chats/active.js";
import { byId, element, reconcile, setText } from "../dom.js";
import { announce, onPress, report } from "../notice.js";
import { allowReading, mustBeSilent, playSample } from "../sound/reader.js";
import { app, update, watch, whenChanged } from "../state.js";
import { codeBlock } from "../talk/code.js";

/** @typedef {HTMLInputElement | HTMLSelectElement} Control */

const form = byId("chat-settings", HTMLFormElement);
const controls = /** @type {Control[]} */ ([...form.querySelectorAll("[name]")]);
const control = (/** @type {string} */ name) => /** @type {Control} */ (form.elements.namedItem(name));
/** @type {Set<Control>} Those that hold something other than what is saved. */
const unsaved = new Set();
/** @type {{aliases: Record<string, string | null>, models: string[]}} */
let models = { aliases: {}, models: [] };
/** @type {{voices: {provider: string, name: string}[], google: boolean}} */
let voices = { voices: [], google: true };

/**
 * @param {HTMLElement} select
 * @param {string[][]} options Each as its value and its label.
 * @param {unknown} chosen It is offered even if the gateway no longer lists it.
 */
export function offer(select, options, chosen) {
  const all = !chosen || options.some(([value]) => value === chosen) ? options : [...options, [`${chosen}`, `${chosen}`]];
  reconcile(select, all.map(([value, label]) => [[value, label], () => element("option", { value }, label)]));
}

/**
 * @param {Control} input
 * @param {string} text
 */
function explain(input, text, isFault = false) {
  const why = byId(`${input.name}-why`);
  why.dataset.usual ??= why.textContent ?? "";
  setText(why, text || why.dataset.usual);
  why.classList.toggle("fault", isFault);
  input.ariaInvalid = String(isFault);
}

/** @param {Control} input */
function showValue(input) {
  const output = form.querySelector(`output[for="${input.id}"]`);
  if (!(output instanceof HTMLElement)) return;
  const usual = input.name === "patience" && app.chat?.settings.patience === null && !unsaved.has(input);
  const text = input.name === "cue_volume" ? `${Math.round(Number(input.value) * 100)}%` : `${input.value}×`;
  setText(output, (input.ariaValueText = usual ? "Default" : text));
}

/** @param {Chat} chat */
function draw({ settings, why_not_commit, why_not_push, terminal_command }) {
  const aliases = Object.entries(models.aliases).flatMap(([alias, model]) => (model ? [[alias, `${alias}: ${model}`]] : []));
  const named = voices.voices.filter(({ provider }) => provider === settings.tts_provider);
  offer(control("model"), [["", "Default"], ...aliases, ...models.models.map((name) => [name, name])], settings.model);
  offer(control("voice"), [["", "Default"], ...named.map(({ name }) => [name, name])], settings.voice);
  byId("google", HTMLOptionElement).disabled = !voices.google;
  explain(control("tts_provider"), voices.google ? "" : "Google needs GOOGLE_TTS_SERVICE_ACCOUNT_JSON.");
  for (const input of controls) {
    if (unsaved.has(input)) continue;
    const value = settings[input.name];
    if (input.type === "checkbox") input.checked = Boolean(value);
    else input.value = String(value ?? (input.type === "range" ? 1 : ""));
    showValue(input);
  }
  const noPush = why_not_push ?? why_not_commit ?? (settings.auto_commit ? null : "Turn on auto-commit first.");
  for (const [name, whyNot] of Object.entries({ auto_commit: why_not_commit, auto_push: noPush })) {
    // One that is on can always be turned off.
    control(name).disabled = Boolean(whyNot) && !settings[name];
    explain(control(name), whyNot ?? "");
  }
  byId("preview", HTMLButtonElement).disabled = mustBeSilent();
  byId("terminal").hidden = !terminal_command;
  reconcile(byId("terminal-command"), [[terminal_command ?? "", () => codeBlock(terminal_command ?? "", "sh", "command")]]);
}

/** @param {Control} input */
async function save(input) {
  const value = input.type === "checkbox" ? input.checked : input.type === "range" ? Number(input.value) : input.value || null;
  try {
    await changeSettings({ [input.name]: value });
    if (input.type === "text") explain(input, "");
    announce("Saved.");
  } catch (error) {
    // What was typed stays, to be mended.
    if (input.type === "text" && error instanceof Refused) return explain(input, error.message.replace(`${input.name}: `, ""), true);
    report(error);
  }
  unsaved.delete(input);
  update({});
}

for (const input of controls) {
  input.oninput = () => (unsaved.add(input), showValue(input));
  input.onchange = () => save(input);
}
form.onsubmit = (event) => event.preventDefault();

onPress(byId("preview"), async () => {
  allowReading();
  const { tts_provider: provider, voice: name, speaking_rate: rate } = app.chat?.settings ?? {};
  const { audio_url, audio_degraded } = await send("/api/voices/preview", { provider, name, rate });
  setText(byId("voice-why"), audio_degraded ? "That voice failed, so this is a fallback voice." : "");
  await playSample(audio_url);
});

whenChanged(
  () => app.screen === "settings" && app.link === "up" && app.chat?.id,
  (chatId, over) => {
    for (const input of unsaved) if (input.type === "text") explain(input, "");
    unsaved.clear();
    if (!chatId) return;
    refreshChat().catch(report);
    get(`/api/models?chat=${chatId}`, over).then((found) => ((models = found), update({})), report);
    get("/api/voices", over).then((found) => ((voices = found), update({})), report);
  },
);

watch(() => {
  form.hidden = !app.chat;
  setText(byId("settings-about"), app.chat ? `For ${app.chat.name}` : "");
  if (app.chat && app.screen === "settings") draw(app.chat);
});
