// Fetches each screen from the server and shows it, and keeps sending an answer until it is stored.

import { firstUnanswered, setUpQuestions } from "./questions.js";

const TIMEOUT = 15_000, POLL = 4_000, LONGEST_WAIT = 4_000; // milliseconds
const secret = location.hash.slice(1);
const unsavedKey = `tercet unsaved ${secret.slice(0, 8)} ${location.search} `;
const find = (selector) => document.querySelector(selector);
const [screen, trouble, state] = ["#screen", "#trouble", "#state"].map(find);
const sleep = (time) => new Promise((resolve) => setTimeout(resolve, time));

let busy = false, saving = false, shownHtml = "", poll;
let seconds = 0, visibleSince = performance.now();

// A browser may refuse storage. An unsaved answer then lasts as long as its tab does.
function stored(use) {
  try { return use(localStorage); } catch { return null; }
}

// Tries until Tercet itself answers. Sending an answer twice is safe.
async function ask(path, body) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(secret)}`, "Tercet-Ids": location.search.slice(1) };
  for (let wait = 250; ; wait = Math.min(2 * wait, LONGEST_WAIT)) {
    try {
      const signal = AbortSignal.timeout(TIMEOUT);
      const response = await fetch(path, { method: body ? "POST" : "GET", body, headers, signal });
      if (response.headers.has("Tercet-Screen")) {
        const html = await response.text();
        trouble.textContent = "";
        return { html, status: response.status };
      }
    } catch { /* The network or the server is down. */ }
    const message = saving ? trouble.dataset.notSaved : trouble.dataset.noServer;
    if (trouble.textContent !== message) trouble.textContent = message;
    await sleep(wait);
  }
}

function show(html) {
  screen.innerHTML = shownHtml = html;
  setUpQuestions(find("form.item"));
  scrollTo(0, 0);
  find("main h1")?.focus({ preventScroll: true });
  seconds = 0;
  visibleSince = performance.now();
  keepFresh();
}

// The end and the curator's page change by themselves.
function keepFresh() {
  const path = find("[data-polls]")?.dataset.polls, before = shownHtml;
  clearTimeout(poll);
  if (!path) return;
  poll = setTimeout(async () => {
    const html = document.hidden ? before : (await ask(path)).html;
    if (shownHtml !== before) return;
    if (html !== before && !find("dialog[open]")) screen.innerHTML = shownHtml = html;
    keepFresh();
  }, find("[data-soon]") ? POLL / 8 : POLL);
}

// One thing at a time: until it is done, keys and taps do nothing.
async function exclusively(work) {
  if (busy) return;
  busy = true;
  screen.setAttribute("aria-busy", "true");
  try { await work(); } finally {
    busy = false;
    screen.removeAttribute("aria-busy");
  }
}

async function send(body) {
  const key = unsavedKey + body.get("uid");
  stored((storage) => storage.setItem(key, body));
  saving = true;
  state.textContent = state.dataset.saving;
  const reply = await ask("item", body);
  saving = false;
  state.textContent = reply.status === 200 ? state.dataset.saved : "";
  stored((storage) => storage.removeItem(key));
  return reply;
}

function complain(message, place) {
  find("#fault").textContent = message;
  place?.scrollIntoView({ block: "center" });
  place?.querySelector(".word[tabindex='0'], textarea, [name^=answer-]:not([type=hidden])")?.focus();
}

function countSeconds() {
  seconds += (performance.now() - visibleSince) / 1000;
  visibleSince = performance.now();
}

async function save(form) {
  const missing = firstUnanswered(form);
  if (missing) return complain(missing.dataset.missing, missing);
  countSeconds();
  const body = new URLSearchParams(new FormData(form));
  body.set("seconds", seconds.toFixed(2));
  form.closest("dialog")?.close();
  const { html, status } = await send(body);
  if (status === 422) complain(html); else show(html);
}

async function openDialog(dialog) {
  const loads = dialog.querySelector("[data-loads]");
  if (loads) {
    loads.innerHTML ||= (await ask(loads.dataset.loads)).html;
    find("#use-keys").checked = usesKeys();
  } else {
    find("#reason").value ||= find("form.item [name=comment]").value;
  }
  dialog.showModal();
}

function usesKeys() {
  return !document.body.classList.contains("no-keys");
}

// On any keyboard layout, the key in the place of 1 or G works too.
function nameOfKey({ key, code }) {
  return (/^[a-z0-9]+$/i.test(key) ? key : code.replace(/^(Key|Digit)/, "")).toLowerCase();
}

function press(target) {
  if (target.matches("textarea")) target.closest("details")?.setAttribute("open", "");
  if (target.matches("textarea, .words")) return (target.querySelector("[tabindex='0']") ?? target).focus();
  target.click();
  target.scrollIntoView({ block: "nearest" });
}

addEventListener("keydown", (event) => {
  if (event.isComposing || event.altKey || event.defaultPrevented) return;
  const key = nameOfKey(event), { target } = event, isTyping = target.matches("textarea, select");
  const form = find("dialog[open] form.skip") ?? (find("dialog[open]") ? null : find("form.item"));
  if (key === "enter" && target.matches("button, summary, a, select")) return;
  if (key === "enter" && form) {
    if (isTyping && (event.shiftKey || matchMedia("(pointer: coarse)").matches)) return;
    event.preventDefault();
    if (!event.repeat) exclusively(() => save(form));
  } else if (find("dialog[open]") || event.ctrlKey || event.metaKey || event.repeat) {
    return;
  } else if (isTyping) {
    if (key === "escape") find("main h1").focus({ preventScroll: true });
  } else if (key && (key.length > 1 || usesKeys())) {
    const owner = find(`[data-key="${CSS.escape(key)}"]:not(:disabled, :disabled *)`);
    if (!owner) return;
    event.preventDefault();
    if (!busy) press(owner);
  }
});

// What is on the screen must stay what was sent.
for (const type of ["click", "pointerdown", "beforeinput", "keydown"]) {
  screen.addEventListener(type, (event) => {
    if (!saving || event.ctrlKey || event.metaKey || /^F\d/.test(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
  }, true);
}

addEventListener("click", ({ target }) => {
  const { goes, posts, opens } = target.closest("button")?.dataset ?? {};
  if (goes) exclusively(async () => show((await ask(goes)).html));
  const about = new URLSearchParams(new FormData(find("form.about") ?? undefined));
  if (posts) exclusively(async () => show((await ask(posts, about)).html));
  if (opens) exclusively(() => openDialog(find(`#${opens}`)));
});

addEventListener("submit", (event) => {
  if ((event.submitter?.formMethod || event.target.method) === "dialog") return;
  event.preventDefault();
  exclusively(() => save(event.target));
});

// Else Enter would open the dialog again, where it should save.
addEventListener("close", () => find("main h1").focus({ preventScroll: true }), true);

addEventListener("input", ({ target }) => {
  find("#fault")?.replaceChildren();
  state.textContent = "";
  if (target.id !== "use-keys") return;
  document.body.classList.toggle("no-keys", !target.checked);
  stored((storage) => storage.setItem("tercet keys", target.checked));
});

// Time in another tab is not time on the item.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) countSeconds(); else visibleSince = performance.now();
});
addEventListener("beforeunload", (event) => { if (saving) event.preventDefault(); });
addEventListener("hashchange", () => location.reload());

document.body.classList.toggle("no-keys", stored((storage) => storage.getItem("tercet keys")) === "false");
exclusively(async () => {
  for (const [key, body] of stored(Object.entries) ?? []) {
    if (key.startsWith(unsavedKey)) await send(new URLSearchParams(body));
  }
  show((await ask("welcome")).html);
});
