// Polls the watch. Names from a log go in as text, and a watch that stops answering shows as stale.
const POLL_MS = 500;
const STALE_MS = 3000;
const CONFIRM_MS = 5000;
const element = (id) => document.getElementById(id);
let latest = null;
let reportedAt = -Infinity; // on the monotonic clock, since a tablet may set its own in mid-dive
let forgotten = null; // a cause that a restarted watch no longer knows of
let confirmUntil = 0;
let refusal = "";

function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

function make(tag, text, advice) {
  const made = document.createElement(tag);
  made.textContent = text;
  if (advice) made.dataset.advice = advice;
  return made;
}

function row(text, detail, aside) {
  const [item, body] = [make("li", ""), make("span", text)];
  body.append(make("small", detail));
  item.append(body, aside);
  return item;
}

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

// The pen lifts where a value is missing.
function linePath(values, point) {
  const pen = (i) => (i > 0 && values[i - 1] !== null ? "L" : "M");
  return values.map((value, i) => (value === null ? "" : `${pen(i)}${point(value, i)}h0`)).join("");
}

// Sound thrusters are thin and faint, so that the one in trouble stands out, with its number and its interval.
function drawShares({ time, ends, lines }, thrusters) {
  const { width, height } = element("shares").getBoundingClientRect();
  const lowest = lines.some((line) => line.values.some((share) => share !== null && share < -0.15)) ? -1 : 0;
  const [left, right] = [36, width - 18];
  const x = (i) => left + ((right - left) * (time[i] - time[0])) / (time.at(-1) - time[0] || 1);
  const y = (share) => 4 + ((height - 20) * (1.2 - Math.max(lowest - 0.1, Math.min(share, 1.2)))) / (1.3 - lowest);
  const marks = [1, (1 + lowest) / 2, lowest].flatMap((share) => [
    shape("line", { x1: left, x2: right, y1: y(share), y2: y(share) }),
    shape("text", { x: left - 4, y: y(share) + 4, "text-anchor": "end" }, `${100 * share}%`),
  ]);
  ends.forEach((end, i) => marks.push(shape("text", { x: i ? right : left, y: height - 2, "text-anchor": i ? "end" : "start" }, end)));
  const leading = [];
  lines.forEach(({ number, colour, values }, i) => {
    const { state, share, interval } = thrusters[i];
    const d = linePath(values, (value, at) => `${x(at).toFixed(1)},${y(value).toFixed(1)}`);
    if (["ok", "unknown"].includes(state)) return marks.push(shape("path", { d, stroke: "#56b4e9", opacity: 0.55 }));
    leading.push(shape("path", { d, stroke: colour, "stroke-width": 2.5, "data-thruster": number }));
    if (interval) leading.push(shape("path", { d: `M${right},${y(interval[0])}V${y(interval[1])}`, stroke: colour, "stroke-width": 6, opacity: 0.5 }));
    if (share !== null) leading.push(shape("text", { x: right + 6, y: y(share) + 4, fill: "#eef2f5", "font-weight": 700 }, number));
  });
  element("shares").replaceChildren(...marks, ...leading);
}

function showHeading(status, state, reason, isLive) {
  const standing = forgotten && !(status.cause && status.advice === "return") ? forgotten : status;
  const { cause, action } = standing;
  const advice = cause ? standing.advice : isLive && status.advice;
  const word = state === "fault" && advice === "continue" ? "notice" : state;
  document.body.dataset.state = state;
  document.title = `${cause ? advice : word} · Keelwatch`;
  element("alert").hidden = !cause;
  element("alert").dataset.advice = advice || "";
  write("advice", advice || "");
  write("go", advice || "");
  write("state", word);
  write("reason", cause && reason === cause.summary ? "It is going on." : reason);
  write("cause", cause ? cause.summary : "");
  write("action", cause ? action : "");
  const age = cause && isLive && standing === status && status.events[0].ago;
  write("since", [age, cause && (cause.earlier || standing === forgotten) && "before a restart"].filter(Boolean).join(", "));
}

function eventRow(event, isLive) {
  const going = `in alarm since ${event.when}, ${isLive ? "going on" : "and still going on when last heard"}`;
  const span = event.state === "open" ? going : `at ${event.when}, for ${event.length}`;
  const detail = [span, isLive && event.ago, event.earlier && "before a restart"].filter(Boolean).join(" · ");
  return row(event.text, detail, make("b", event.advice, event.advice));
}

function show() {
  const status = latest;
  if (!status) return;
  const isLive = !status.ended && performance.now() - reportedAt <= STALE_MS;
  if (status.ended) showHeading(status, "ended", status.reason, isLive);
  else if (isLive) showHeading(status, status.state, status.reason, isLive);
  else showHeading(status, "stale", "Keelwatch is not answering.", isLive);
  element("thrusters").hidden = !status.drawing;
  element("thrusters").style.opacity = isLive && status.state !== "stale" ? 1 : 0.5;
  drawShares(status.shares, status.thrusters);
  element("events").replaceChildren(...status.events.map((event) => eventRow(event, isLive)));
  element("evidence").hidden = !status.blame.length;
  element("blame").replaceChildren(...status.blame.map((item) => row(item.text, "", make("b", item.score.toFixed(1)))));
  element("clear").hidden = !(forgotten || (isLive && status.can_clear && status.cause));
  write("clear", performance.now() < confirmUntil ? "Press again if it has been seen to" : "Clear the advice");
  write("cleared", refusal || (status.cleared && `The advice was last cleared ${status.cleared}.`));
  write("score", isLive && status.score !== null ? status.score.toFixed(2) : "–");
  // The threshold lies half way up, and no score leaves the top.
  const point = (score, i) => `${120 - status.trend.length + i},${(100 / (1 + score)).toFixed(1)}`;
  element("trend").setAttribute("d", linePath(status.trend, point));
  write("source", `Keelwatch ${status.ended ? "watched" : "is watching"} ${status.source}. It advises and never steers.`);
}

function take(status) {
  if (latest?.cause && latest.run !== status.run && forgotten?.advice !== "return") forgotten = latest;
  if (forgotten && status.events.some((event) => event.earlier)) forgotten = null; // the watch remembers for itself
  // The server escapes every name in the drawing.
  if (status.drawing !== latest?.drawing) element("vehicle").innerHTML = status.drawing;
  [latest, reportedAt] = [status, performance.now() - 1000 * status.age];
}

async function clear() {
  const isConfirmed = performance.now() < confirmUntil;
  confirmUntil = isConfirmed ? 0 : performance.now() + CONFIRM_MS;
  if (isConfirmed) forgotten = null;
  if (isConfirmed && latest.cause) {
    const headers = { Authorization: `Bearer ${new URLSearchParams(location.search).get("token") || "none"}` };
    const response = await fetch("clear", { method: "POST", headers }).catch(() => null);
    refusal = response?.ok ? "" : "Not cleared. Open the address with the token that Keelwatch gave when it started.";
  }
  show();
}

async function poll() {
  try {
    const response = await fetch("status.json", { signal: AbortSignal.timeout(STALE_MS) });
    if (response.ok) take(await response.json());
  } catch {
    // `show` tells the pilot, once the silence has lasted.
  }
  setTimeout(poll, POLL_MS);
  show();
}

element("clear").addEventListener("click", clear);
document.addEventListener("visibilitychange", show);
setInterval(show, STALE_MS / 3);
poll();
