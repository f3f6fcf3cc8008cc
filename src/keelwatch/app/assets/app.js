// Sends logs and forms, and keeps the page in step with the book.
import { Activity, memory } from "./activity.js";
import "./charts.js";

const $ = (selector) => document.querySelector(selector);
const picker = $("#files");
const activity = new Activity($("#activity"));
const BUSY_MS = 400;
const IDLE_MS = 2000;

const TOKEN = `keelwatch token ${new URL(".", location).pathname}`;
const address = new URL(location);
if (address.searchParams.has("token")) {
  memory[TOKEN] = address.searchParams.get("token");
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}
if ($("#live")) $("#live").src = $("#live-alone").href = memory[TOKEN] ? `live/?token=${encodeURIComponent(memory[TOKEN])}` : "live/";

function askForToken() {
  const dialog = $("#token");
  dialog.returnValue = "";
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    if (dialog.returnValue) memory[TOKEN] = dialog.querySelector("input").value.trim();
    resolve(Boolean(dialog.returnValue));
  }, { once: true }));
}

// Gives the server's answer, or throws its refusal. Only XMLHttpRequest tells how much of a file has gone.
async function post(url, body, onProgress) {
  for (;;) {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    if (memory[TOKEN]) request.setRequestHeader("Authorization", `Bearer ${encodeURI(memory[TOKEN])}`);
    request.upload.onprogress = ({ loaded, total }) => onProgress?.(loaded / total);
    await new Promise((resolve) => Object.assign(request, { onloadend: resolve }).send(body));
    if (request.status >= 200 && request.status < 300) return JSON.parse(request.responseText || "null");
    if (request.status === 401 && await askForToken()) continue;
    const isOurs = request.getResponseHeader("Content-Type")?.startsWith("text/plain");
    const other = request.status ? `A proxy refused it with status ${request.status}.` : "It did not reach Keelwatch.";
    throw new Error(isOurs ? request.responseText : `${other} Check the connection, and try again.`);
  }
}

let sending = Promise.resolve();
let unsent = 0;
addEventListener("beforeunload", (event) => unsent && event.preventDefault());

function addLogs(files) {
  // A vehicle file goes first, since it says how to read the others. Logs in date order need no second judging.
  const isVehicle = (file) => /\.toml$/i.test(file.name);
  const sorted = [...files].sort((a, b) => isVehicle(b) - isVehicle(a) || a.name.localeCompare(b.name, "en", { numeric: true }));
  const rows = sorted.map((file) => activity.begin(file.name));
  unsent += rows.length;
  sending = sending.then(async () => {
    // The right to make changes is tried first, so that no file is sent only to be refused.
    const refusal = await post("permission").then(() => null, (error) => error);
    for (const [index, file] of sorted.entries()) {
      const row = rows[index];
      try {
        if (refusal) throw refusal;
        if (file.size > picker.dataset.most) throw new Error(picker.dataset.refusal);
        const onProgress = (share) => activity.change(row, { state: "running", stage: "Sending", share });
        activity.change(row, await post(`logs?name=${encodeURIComponent(file.name.toWellFormed?.() ?? file.name)}`, file, onProgress));
      } catch (error) {
        activity.change(row, { state: "failed", message: error.message });
      }
      unsent--;
      hurry();
    }
  });
}

async function filesIn(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const [reader, files] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const child of batch.filter(({ name }) => !name.startsWith("."))) files.push(...await filesIn(child));
  }
  return files;
}

document.addEventListener("click", ({ target }) => target.closest("[data-choose]") && picker.click());
picker.addEventListener("change", () => { addLogs(picker.files); picker.value = ""; });
const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
addEventListener("dragover", (event) => { if (holdsFiles(event)) { event.preventDefault(); $("#veil").hidden = false; } });
addEventListener("dragleave", (event) => { if (!event.relatedTarget) $("#veil").hidden = true; });
addEventListener("drop", async (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  $("#veil").hidden = true;
  const dropped = [...event.dataTransfer.items].filter(({ kind }) => kind === "file").map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : item.getAsFile();
  });
  addLogs((await Promise.all(dropped)).flat());
});

let editedForm = null;
let refreshedAt = -Infinity;
document.addEventListener("input", ({ target }) => { if (target.closest("#view form[method=post]")) editedForm = target.form; });
document.addEventListener("change", ({ target }) => {
  if (target.name === "kind" && target.form.fault) target.form.fault.required = target.value === "confirm";
});
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  const button = form.querySelector("button");
  button.disabled = true;
  form.querySelector(".refusal")?.remove();
  try {
    const job = await post(form.getAttribute("action"), new URLSearchParams(new FormData(form)));
    editedForm = form;
    hurry();
    const outcome = await activity.outcomeOf(job);
    if (outcome.state === "failed") throw new Error(outcome.message);
    if (form.dataset.then) location.assign(form.dataset.then);
    else [editedForm, refreshedAt] = [null, -Infinity];
    hurry();
  } catch (error) {
    form.append(Object.assign(document.createElement("p"), { className: "refusal", role: "alert", textContent: error.message }));
    button.disabled = false;
  }
});

const get = (url) => fetch(url, { signal: AbortSignal.timeout(30_000) });

// What the user is filling in is never swept away.
async function refresh(version) {
  const isOld = $("#view").dataset.version && $("#view").dataset.version !== version;
  $("#outdated").hidden = !(isOld && editedForm && !activity.isBusy);
  if (!isOld || editedForm || (activity.isBusy && performance.now() - refreshedAt < IDLE_MS)) return;
  const page = new DOMParser().parseFromString(await (await get(location.href)).text(), "text/html");
  refreshedAt = performance.now();
  if (!editedForm && page.querySelector("#view")) $("#view").replaceWith(page.querySelector("#view"));
}

function showFollowing({ folders, absent, unfinished }) {
  const waiting = unfinished.length > 3 ? `${unfinished.length} logs` : unfinished.join(", ");
  $("#following").hidden = !folders.length;
  $("#following").textContent = [
    `Following ${folders.map((folder) => (absent.includes(folder) ? `${folder} (not there now)` : folder)).join(", ")}.`,
    waiting && `Waiting for ${waiting} to be finished.`,
  ].filter(Boolean).join(" ");
}

async function showLiveAlarm() {
  const { state, reason, advice, action } = await (await get("live/status.json")).json();
  $("#alarm").hidden = state !== "fault" && !["repair", "return"].includes(advice);
  $("#alarm").textContent = `Live: ${state === "fault" ? reason : "an earlier alarm still stands."} ${action ?? ""}`;
}

let hurry = () => {};
(async () => {
  for (;;) {
    const hurried = new Promise((resolve) => { hurry = resolve; });
    try {
      const status = await (await get("activity")).json();
      activity.show(status);
      showFollowing(status);
      if ($("#alarm")) await showLiveAlarm();
      await refresh(status.version);
      $("#offline").hidden = true;
    } catch {
      $("#offline").hidden = false;
    }
    await Promise.race([hurried, new Promise((resolve) => setTimeout(resolve, activity.isBusy ? BUSY_MS : IDLE_MS))]);
  }
})();
