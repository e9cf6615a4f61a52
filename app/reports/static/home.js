// The home page calls the same routes as any other client, and writes what they return as text.

const EXAMPLES = {
  applicants: {
    path: "/v1/selection/optimizations",
    request: {
      id_column: "id",
      group_columns: ["gender"],
      utility: { kind: "log_linear", outcome_columns: ["math", "science", "language"] },
      constraints: { size: { max: 15 }, parity: 0.05 },
    },
  },
  loans: {
    path: "/v1/classifier/audits",
    request: {
      group_columns: ["gender"],
      score_column: "score",
      threshold: 0.5,
      label_column: "repaid",
    },
  },
};
const MOST_JOBS = 25;
const POLL_MS = { busy: 700, idle: 3000 };

const table = document.querySelector("#jobs");
const buttons = document.querySelectorAll("[data-example]");
const rows = new Map();
let timer;

const isOpen = (job) => job.status === "queued" || job.status === "running";

async function call(path, options) {
  // fetch refuses a relative address on a page that was opened as user:key@host.
  const response = await fetch(location.origin + path, options);
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    throw new Error(problem.detail ?? `The service answered ${response.status}.`);
  }
  return response;
}

const json = async (path, options) => (await call(path, options)).json();

function write(element, text) {
  // Rewriting equal text would drop a selection, and make a screen reader repeat it.
  if (element.textContent !== text) element.textContent = text;
}

function newRow(job) {
  const row = document.querySelector("#job").content.firstElementChild.cloneNode(true);
  write(row.querySelector(".kind"), job.kind.replaceAll("_", " "));
  write(row.querySelector("code"), job.id);
  const format = { dateStyle: "medium", timeStyle: "short" };
  write(row.querySelector("time"), new Date(job.created_at).toLocaleString([], format));
  row.querySelector(".report").href = job.links.report;
  row.querySelector(".csv").href = job.links.table;
  row.querySelector(".json").href = job.links.self;
  return row;
}

function update(row, job) {
  const share = job.status === "running" ? `, ${Math.floor(100 * job.progress)}%` : "";
  row.dataset.status = job.status;
  write(row.querySelector(".status"), job.status + share);
  write(row.querySelector(".error"), job.error?.detail ?? "");
  Object.assign(row.querySelector("progress"), { value: job.progress, hidden: !isOpen(job) });
  for (const link of row.querySelectorAll(".report, .csv")) link.hidden = job.status !== "succeeded";
}

// Rows are changed in place, so that a link does not vanish under the pointer or lose the focus.
function show(jobs) {
  const body = table.tBodies[0];
  for (const [id, row] of rows) {
    if (!jobs.some((job) => job.id === id)) {
      row.remove();
      rows.delete(id);
    }
  }
  jobs.forEach((job, position) => {
    if (!rows.has(job.id)) {
      rows.set(job.id, body.insertBefore(newRow(job), body.children[position] ?? null));
    }
    update(rows.get(job.id), job);
  });
  table.hidden = jobs.length === 0;
}

async function refresh() {
  const status = document.querySelector("#jobs-status");
  let wait = POLL_MS.idle;
  try {
    const { items } = await json(`/v1/jobs?limit=${MOST_JOBS}`);
    show(items);
    write(status, items.length ? "" : "There are none yet. Run an example, or call the API.");
    if (items.some(isOpen)) wait = POLL_MS.busy;
  } catch (error) {
    write(status, `The list could not be refreshed. ${error.message}`);
  }
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(refresh, wait);
}

async function runExample(name, say) {
  const { path, request } = EXAMPLES[name];
  say(`Uploading ${name}.csv…`);
  const file = await (await call(`/examples/${name}.csv`)).blob();
  const query = new URLSearchParams({ name: `${name}.csv (synthetic example)` });
  const dataset = await json(`/v1/datasets?${query}`, { method: "POST", body: file });
  let job = await json(path, {
    method: "POST",
    headers: { "Content-Type": "application/json", Prefer: "respond-async" },
    body: JSON.stringify({ data: { dataset_id: dataset.id }, ...request }),
  });
  refresh();
  say("Computing…");
  while (isOpen(job)) {
    job = await json(job.links.self, { headers: { Prefer: "wait=5" } });
    if (job.status === "queued") say("Waiting for a worker. The job stays queued until one is free.");
    if (isOpen(job)) await new Promise((resolve) => setTimeout(resolve, POLL_MS.busy));
  }
  if (job.status !== "succeeded") throw new Error(job.error?.detail ?? "The job was cancelled.");
  say("Drawing the report…");
  location.assign(job.links.report);
}

function setBusy(busy, text) {
  for (const button of buttons) button.disabled = busy;
  write(document.querySelector("#example-status"), text);
}

for (const button of buttons) {
  button.addEventListener("click", () =>
    runExample(button.dataset.example, (text) => setBusy(true, text)).catch((error) =>
      setBusy(false, `The example did not finish. ${error.message}`),
    ),
  );
}
// Going back from a report can restore this page as it was left.
addEventListener("pageshow", () => setBusy(false, ""));
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
