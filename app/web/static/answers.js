// A form's answers, kept in this tab for Back, a reload and the way round by another upload. They
// name people, so they are never in an address or in lasting storage, and they end with a sign-in.

// A browser may refuse storage, or have no more. The form must still work.
function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

const read = (key) => attempt(() => JSON.parse(sessionStorage.getItem(key)));
const write = (key, value) => attempt(() => sessionStorage.setItem(key, JSON.stringify(value)));
export const forgetAll = () => attempt(() => sessionStorage.clear());

const session = document.querySelector("meta[name=session]")?.content ?? "";
if (read("session") !== session) forgetAll();
write("session", session);

// `stage` is "open" or "sending", until `markSent` makes it "sent".
export function remember(form, stage = "open") {
  const token = form.elements.token?.value ?? history.state?.token ?? String(Math.random());
  const body = new URLSearchParams(new FormData(form)).toString();
  if (history.state?.token !== token) history.replaceState({ token }, "");
  write(token, { body, stage });
}

export function markSent() {
  const token = history.state?.token;
  const kept = token && read(token);
  if (kept) write(token, { ...kept, stage: "sent" });
}

// For a form whose controls do not depend on its answers.
export function refill(form) {
  const kept = history.state?.token && read(history.state.token);
  if (!kept) return;
  const body = new URLSearchParams(kept.body);
  for (const control of form.querySelectorAll("[name]")) {
    const values = body.getAll(control.name);
    if (control.type === "checkbox") control.checked = values.includes(control.value);
    else if (values.length) control.value = values[0];
  }
}

// What to post to bring a form that has just been loaded back to where it was, if anything.
export function recall(form) {
  const own = history.state?.token;
  const token = own ?? new URLSearchParams(location.search).get("answers");
  const kept = token && read(token);
  if (!kept?.body) return null;
  const body = new URLSearchParams(kept.body);
  if (!own) body.set("/data/dataset_id", form.elements["/data/dataset_id"].value);
  if (!own || kept.stage === "sent") body.set("token", form.elements.token.value);
  // With the same token, sending again finds the job that is running and starts no other.
  const reloaded = performance.getEntriesByType("navigation")[0]?.type === "reload";
  body.set("do", own && reloaded && kept.stage === "sending" ? "run" : "restore");
  return body;
}
