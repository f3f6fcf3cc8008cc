"use strict";
const plots = [...document.querySelectorAll(".plot")];
// A finger on a plot must scroll the page, and Plotly's own buttons would cover a narrow plot's legend.
const buttons = matchMedia("(pointer: coarse), (max-width: 680px)").matches;
const PRINT_WIDTH = 680;
const PRINT_HEIGHT = 880; // fits A4 and Letter, with a caption
const STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400];
document.documentElement.classList.toggle("buttons", buttons);

// A time as the text gives it: m:ss, or h:mm:ss on a plot that runs past the first hour.
function clockText(time, { tenths, hours }) {
  const t = Math.round(time * 10) / 10;
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const seconds = two(t % 60) + (tenths ? (t % 1).toFixed(1).slice(1) : "");
  return hours ? `${Math.floor(t / 3600)}:${two((t / 60) % 60)}:${seconds}` : `${Math.floor(t / 60)}:${seconds}`;
}

function clockTicks([from, to], width) {
  const most = Math.max(5, width / 90);
  const step = STEPS.find((size) => (to - from) / size <= most) ?? 86400 * Math.ceil((to - from) / most / 86400);
  const tickvals = [];
  for (let n = Math.ceil(Math.max(from, 0) / step); n * step <= to; n++) tickvals.push(Math.round(n * step * 10) / 10);
  return { tickvals, ticktext: tickvals.map((t) => clockText(t, { tenths: step < 1, hours: to >= 3600 })) };
}

// Plotly can show a number of seconds only as a number, so each point carries its time as text.
function hoverByClock(trace, hours) {
  if (!trace.x?.bdata || trace.hoverinfo === "skip") return;
  const { buffer } = Uint8Array.from(atob(trace.x.bdata), (letter) => letter.charCodeAt(0));
  const times = trace.x.dtype === "f4" ? new Float32Array(buffer) : new Float64Array(buffer);
  trace.text = Array.from(times, (time) => clockText(time, { tenths: true, hours }));
  trace.hovertemplate = "%{y} at %{text}";
}

function addZoomButtons(plot, [first, last]) {
  const bar = Object.assign(document.createElement("div"), { className: "zoom screen" });
  const moves = [["Earlier", "←", 1, -0.5], ["Later", "→", 1, 0.5], ["Zoom out", "−", 2, 0], ["Zoom in", "+", 0.5, 0]];
  for (const [ariaLabel, textContent, scale, shift] of moves) {
    const onclick = () => {
      const [from, to] = plot.layout.xaxis.range;
      const width = Math.min((to - from) * scale, last - first);
      const start = Math.max(first, Math.min((from + to - width) / 2 + shift * width, last - width));
      Plotly.relayout(plot, { "xaxis.range": [start, start + width] });
    };
    bar.append(Object.assign(document.createElement("button"), { ariaLabel, textContent, onclick }));
  }
  plot.before(bar);
}

async function draw(plot) {
  const { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
  const { clock, links } = layout.meta ?? {};
  plot.dataset.height = layout.height;
  if (buttons) layout.dragmode = false;
  // A plot in three dimensions swallows these even when it is told not to zoom.
  for (const type of layout.scene ? ["wheel", "touchstart", "touchmove"] : []) {
    plot.addEventListener(type, (event) => event.stopPropagation(), { capture: true, passive: true });
  }
  if (clock) {
    plot.classList.add("clock");
    Object.assign(layout.xaxis, clockTicks(layout.xaxis.range, plot.clientWidth), { title: null });
    for (const trace of data) hoverByClock(trace, layout.xaxis.range[1] >= 3600);
    addZoomButtons(plot, layout.xaxis.range);
  }
  const tools = layout.scene ? ["resetCameraLastSave3d", "toImage"] : ["zoom2d", "pan2d", "resetScale2d", "toImage"];
  const bar = { modeBarButtons: [tools], displayModeBar: !buttons && "hover", displaylogo: false };
  await Plotly.newPlot(plot, data, layout, { responsive: true, scrollZoom: false, showTips: false, ...bar });
  if (clock) {
    plot.on("plotly_relayout", (change) => {
      if ("xaxis.tickvals" in change) return;
      const { tickvals, ticktext } = clockTicks(plot.layout.xaxis.range, plot.layout.width ?? plot.clientWidth);
      Plotly.relayout(plot, { "xaxis.tickvals": tickvals, "xaxis.ticktext": ticktext });
    });
  }
  if (links) plot.on("plotly_click", ({ points }) => points[0].customdata && location.assign(points[0].customdata));
}

function fitTo(width, tallest) {
  for (const plot of plots.filter((each) => each.layout)) {
    const height = Math.min(plot.dataset.height, tallest);
    plot.style.height = `${height}px`;
    Plotly.relayout(plot, { width, height });
  }
}

// Paper cannot be clicked, so folded lists are opened for it.
let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = [...unfolded, ...document.querySelectorAll("details:not([open], .screen)")];
  for (const list of unfolded) list.open = true;
  fitTo(PRINT_WIDTH, PRINT_HEIGHT);
});
addEventListener("afterprint", () => {
  for (const list of unfolded.splice(0)) list.open = false;
  fitTo(null, Infinity);
});

(async () => {
  for (const plot of plots) {
    if (!window.Plotly) plot.textContent = "This plot needs plotly.min.js, which was not copied along with the page.";
    await draw(plot).catch(console.error);
    await new Promise((resume) => setTimeout(resume)); // lets the browser show each plot as it is ready
  }
  document.documentElement.dataset.drawn = plots.length;
})();
