// The panel that shows each log's way into the book, and what came of it.
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const isOver = ({ state }) => state !== "waiting" && state !== "running";
const isLog = ({ action }) => action === "upload" || action === "follow";
const signOf = (row) => (row.state === "failed" ? "error" : row.verdict);
const ORDER = ["error", "fault", "inconclusive", "", "healthy"]; // a failure is told nowhere else
const MOST_ROWS = 100;
const DISMISSED = "keelwatch dismissed";
// A frame in another site's page may be refused its storage.
export const memory = (() => { try { return localStorage; } catch { return {}; } })();

export class Activity {
  #panel;
  #own = []; // files that the server does not have yet, or has refused
  #jobs = [];
  #backlog = 0;
  #awaited = new Map();
  #dismissed = new Set(JSON.parse(memory[DISMISSED] ?? "[]"));
  #drawn = "";
  #isFirst = true;

  constructor(panel) {
    this.#panel = panel;
    panel.querySelector("button").onclick = () => this.#dismiss(() => true);
  }

  get isBusy() {
    return this.#backlog > 0 || ![...this.#own, ...this.#jobs].every(isOver);
  }

  begin(label) {
    if (!this.isBusy) this.#dismiss(() => true);
    const row = { action: "upload", label, state: "waiting", share: 0, message: "", verdict: "" };
    this.#own.push(row);
    this.#draw();
    return row;
  }

  change(row, news) {
    Object.assign(row, news);
    this.#draw();
  }

  outcomeOf(job) {
    this.#dismiss((row) => row.id !== job.id && (!isLog(row) || (!this.isBusy && row.state !== "failed")));
    return new Promise((resolve) => this.#awaited.set(job.id, resolve));
  }

  show({ jobs, backlog }) {
    const [known, own] = [jobs, this.#own].map((rows) => new Set(rows.map(({ id }) => id)));
    [this.#jobs, this.#backlog, this.#own] = [jobs, backlog, this.#own.filter(({ id }) => !known.has(id))];
    // What went well before this page opened is on the page already. A failure stays until it is dismissed.
    const isOld = (job) => job.state !== "failed" && !own.has(job.id) && !this.#awaited.has(job.id);
    if (this.#isFirst) this.#dismiss(isOld);
    this.#isFirst = false;
    for (const job of jobs.filter(isOver)) {
      this.#awaited.get(job.id)?.(job);
      this.#awaited.delete(job.id);
    }
    this.#draw();
  }

  #dismiss(which) {
    const gone = (row) => isOver(row) && which(row);
    const ids = this.#jobs.filter((job) => gone(job) || this.#dismissed.has(job.id)).map(({ id }) => id);
    [this.#dismissed, this.#own] = [new Set(ids), this.#own.filter((row) => !gone(row))];
    memory[DISMISSED] = JSON.stringify(ids);
    this.#draw();
  }

  #draw() {
    // A form shows its own refusal.
    const isNews = (row) => !this.#dismissed.has(row.id) && (isLog(row) || row.is_background || row.state !== "failed");
    const rows = [...this.#jobs, ...this.#own].filter(isNews);
    const [over, running] = [rows.filter(isOver), rows.filter(({ state }) => state === "running")];
    const total = rows.length + this.#backlog;
    this.#panel.hidden = !total;
    this.#panel.querySelector("b").textContent = over.length < total ? `Working: ${over.length} of ${total} done` : summary(over);
    this.#panel.querySelector("button").hidden = over.length < total;
    Object.assign(this.#panel.querySelector("progress"), { hidden: over.length === total, max: total || 1, value: over.length + 0.1 });
    const listed = [...running, ...over.sort((a, b) => ORDER.indexOf(signOf(a)) - ORDER.indexOf(signOf(b)))].slice(0, MOST_ROWS);
    if (this.#drawn === JSON.stringify(listed)) return;
    this.#drawn = JSON.stringify(listed);
    this.#panel.querySelector("ul").replaceChildren(...listed.map(item));
  }
}

function summary(rows) {
  const logs = rows.filter(isLog);
  const counts = [
    [logs.filter((row) => row.state === "done" && row.mission), "added"],
    [logs.filter((row) => row.state === "duplicate"), "already there"],
    [rows.filter((row) => row.state === "failed"), "failed"],
  ];
  return counts.filter(([some]) => some.length).map(([some, what]) => `${some.length} ${what}`).join(", ") || "Done";
}

function item(row) {
  const sign = signOf(row) && document.querySelector("#signs").content.querySelector(`.${signOf(row)}`).cloneNode(true);
  const name = row.mission ? make("a", { href: `mission?id=${row.mission}` }, row.label) : make("b", {}, row.label);
  const said = isOver(row) ? row.message : `${row.stage || "Starting"}${row.share ? `, ${Math.round(100 * row.share)}%` : "…"}`;
  return make("li", { className: row.state }, sign || make("span"), make("div", {}, name, make("p", {}, said)));
}
