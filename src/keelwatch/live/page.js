// Polls the watch. Everything it is told goes in as text, and a watch that stops answering shows as stale.
const POLL_MS = 500;
const STALE_MS = 3000;
const element = (id) => document.getElementById(id);
let reportedAt = -Infinity;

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

function showState(state, reason, score, advice) {
  document.body.dataset.state = state;
  document.title = `${state} · Keelwatch`;
  if (element("state").textContent !== state) element("state").textContent = state;
  element("reason").textContent = reason;
  element("score").textContent = score === null ? "–" : score.toFixed(2);
  element("advice").textContent = element("advice").dataset.advice = advice || "–";
}

// The threshold lies half way up, and no score leaves the top.
function trendPath(scores) {
  const point = (score, i) => `${120 - scores.length + i},${(100 / (1 + score)).toFixed(1)}`;
  const pen = (i) => (i > 0 && scores[i - 1] !== null ? "L" : "M");
  return scores.map((score, i) => (score === null ? "" : `${pen(i)}${point(score, i)}h0`)).join("");
}

function show(status) {
  showState(status.state, status.reason, status.score, status.advice);
  const open = status.events.find((event) => event.state === "open");
  const earlier = status.advice && status.advice !== (open ? open.advice : "continue");
  element("since").textContent = earlier ? "from an earlier event" : "";
  element("trend").setAttribute("d", trendPath(status.trend));
  element("blame").replaceChildren(...status.blame.map((item) => row(item.text, "", make("b", item.score.toFixed(1)))));
  element("events").replaceChildren(
    ...status.events.map((event) => {
      const span = event.state === "open" ? `since ${event.when}, going on` : `at ${event.when}, for ${event.length}`;
      return row(event.text, span, make("b", event.advice, event.advice));
    }),
  );
  element("source").textContent = `Keelwatch is watching ${status.source}. It advises and never steers.`;
}

function expire() {
  if (Date.now() - reportedAt <= STALE_MS) return;
  const advice = element("advice").textContent;
  showState("stale", "Keelwatch is not answering.", null, advice === "continue" ? null : advice);
}

async function poll() {
  try {
    const response = await fetch("status.json", { signal: AbortSignal.timeout(STALE_MS) });
    const status = await response.json();
    reportedAt = Date.now() - 1000 * status.age;
    show(status);
  } catch {
    // `expire` tells the pilot, once the silence has lasted.
  }
  expire();
  setTimeout(poll, POLL_MS);
}

setInterval(expire, POLL_MS);
document.addEventListener("visibilitychange", expire);
poll();
