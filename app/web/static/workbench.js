// Every page works without this script. With it, forms and progress are brought up to date in
// place: it fetches the page that the server would send, and changes only what differs.

import { forgetAll, markSent, recall, refill, remember } from "./answers.js";

const main = document.querySelector("main");
const question = () => main.querySelector("[data-refreshes]");
const POLL_MS = 1000;
const UNREACHABLE =
  "The service cannot be reached. What you entered is still here, so try again in a moment.";
let refreshing, sending;

function say(id, text) {
  document.getElementById(id).textContent = text;
}

// A control is replaced only where its `data-shape` has changed, so it keeps its focus and what was
// typed meanwhile. With `whole`, the errors around it are brought up to date too.
function update(old, fresh, whole) {
  if (old.isEqualNode(fresh)) return;
  const sameShape = old.dataset?.shape === fresh.dataset?.shape;
  if (!(old instanceof Element) || !sameShape) return old.replaceWith(fresh);
  if ("shape" in old.dataset && !whole) return;
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" || whole) old.setAttribute(name, value);
  }
  const unused = [...old.childNodes];
  const pairs = [...fresh.childNodes].map((child) => {
    const at = unused.findIndex((own) => own.nodeName === child.nodeName && own.id === child.id);
    // Space between elements is made anew, so that no element has to move and lose the focus.
    return [at < 0 || child.nodeName === "#text" ? null : unused.splice(at, 1)[0], child];
  });
  for (const own of unused) own.remove();
  let next = old.firstChild;
  for (const [own, child] of pairs) {
    if (own && own === next) next = own.nextSibling;
    else old.insertBefore(own ?? child, next);
    if (own) update(own, child, whole);
  }
}

async function load(address, options) {
  // fetch refuses an address with a name and key in it, as a page opened that way has.
  const { pathname, search } = new URL(address, location.href);
  const headers = { Accept: "text/html" };
  const response = await fetch(location.origin + pathname + search, { headers, ...options });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  say("notice", "");
  return { response, page, isProblem: !page.querySelector("main#main") };
}

function post(form, button, signal) {
  const data = new FormData(form, button);
  if (!button) data.set("do", "refresh");
  const body = form.enctype === "multipart/form-data" ? data : new URLSearchParams(data);
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
  return load(address, { method: "POST", body, signal });
}

function display({ page, isProblem }, whole) {
  if (isProblem) return say("notice", page.querySelector(".lead")?.textContent ?? UNREACHABLE);
  document.title = page.title;
  update(main, page.querySelector("main"), whole);
  if (question()) remember(question());
}

async function refresh(form) {
  refreshing?.abort();
  const { signal } = (refreshing = new AbortController());
  try {
    display(await post(form, null, signal), false);
  } catch {
    if (!signal.aborted) say("notice", UNREACHABLE);
  }
}

async function send(form, button) {
  refreshing?.abort();
  const list = /^(add|remove) /.test(button.value) && button.closest(".rows");
  if (form === question() && !list) remember(form, "sending");
  const answer = await post(form, button);
  if (answer.response.redirected && !answer.isProblem) {
    markSent();
    if (!("stays" in form.dataset)) return location.assign(answer.response.url);
    const { pathname, search } = new URL(answer.response.url);
    history.replaceState(null, "", pathname + search);
  }
  display(answer, !list);
  const inList = button.value.startsWith("add") ? ":scope > .row:last-of-type" : ":scope > button";
  const target = list ? list.querySelector(inList) : main.querySelector(".errors");
  if (!answer.isProblem) focus(target ?? main.querySelector("#outcome"));
}

async function restore(body) {
  const answer = await load("", { method: "POST", body });
  if (answer.isProblem) return display(answer);
  if (answer.response.redirected) {
    markSent();
    return location.assign(answer.response.url);
  }
  main.replaceChildren(...answer.page.querySelector("main").childNodes);
  if (question()) remember(question());
}

async function working(task) {
  sending = true;
  say("activity", "Working…");
  await task.catch(() => say("notice", UNREACHABLE));
  say("activity", "");
  sending = false;
}

function focus(element) {
  const control = element?.matches("[tabindex], button")
    ? element
    : element?.querySelector("input:not([type=hidden]), select, textarea, button");
  control?.focus();
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (form.id === "sign-out") forgetAll();
  if (!main.contains(form) || "plain" in form.dataset) return;
  if (form.method !== "post" || "download" in button.dataset) return;
  event.preventDefault();
  if (!sending) working(send(form, button));
});

document.addEventListener("input", ({ target }) => {
  if (target.form?.matches("[data-refreshes], [data-kept]") && !sending) remember(target.form);
});

document.addEventListener("change", ({ target }) => {
  // The error keeps its room, so that nothing moves under the pointer.
  target.closest(".invalid")?.classList.add("answered");
  target.closest(".marks")?.parentElement.querySelector(".error")?.classList.add("answered");
  target.removeAttribute("aria-invalid");
  if (target.form?.matches("[data-refreshes]") && !sending) refresh(target.form);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest(".errors a");
  if (!link) return;
  event.preventDefault();
  const field = document.getElementById(link.hash.slice(1));
  field?.scrollIntoView();
  focus(field);
});

// A form that the browser has kept whole may be from before a sign-out.
addEventListener("pageshow", ({ persisted }) => persisted && question() && location.reload());

async function poll() {
  while ("polls" in main.dataset) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (document.hidden || sending) continue;
    try {
      const answer = await load("");
      if ([401, 404].includes(answer.response.status)) return location.reload();
      display(answer, false);
    } catch {
      say("notice", "The service cannot be reached. This page will keep trying.");
    }
  }
  say("activity", "Finished.");
  setTimeout(say, 3 * POLL_MS, "activity", "");
}

if ("polls" in main.dataset) poll();
const earlier = question() && recall(question());
if (earlier) {
  main.inert = true;
  await working(restore(earlier));
  main.inert = false;
}
main.querySelectorAll("[data-kept]").forEach(refill);
focus(main.querySelector(".errors"));
