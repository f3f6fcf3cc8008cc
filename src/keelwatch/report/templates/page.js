"use strict";
const plots = [...document.querySelectorAll(".plot")];
const touch = matchMedia("(pointer: coarse)").matches;
const PRINT_WIDTH = 680;
const STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400];

// Ticks that read as the text does: m:ss, or h:mm:ss past the first hour.
function clockTicks([from, to], width) {
  const most = Math.max(5, width / 90);
  const step = STEPS.find((size) => (to - from) / size <= most) ?? 86400 * Math.ceil((to - from) / most / 86400);
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const tickvals = [];
  for (let n = Math.ceil(Math.max(from, 0) / step); n * step <= to; n++) tickvals.push(Math.round(n * step * 10) / 10);
  const ticktext = tickvals.map((t) => {
    const seconds = two(t % 60) + (step < 1 ? (t % 1).toFixed(1).slice(1) : "");
    return to < 3600 ? `${Math.floor(t / 60)}:${seconds}` : `${Math.floor(t / 3600)}:${two((t / 60) % 60)}:${seconds}`;
  });
  return { tickvals, ticktext };
}

async function draw(plot) {
  const { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
  const { clock, links } = layout.meta ?? {};
  // A finger on a plot should scroll the page; the zoom button turns dragging on.
  if (touch) layout.dragmode = false;
  if (clock) Object.assign(layout.xaxis, clockTicks(layout.xaxis.range, plot.clientWidth), { title: null });
  const flat = !layout.scene;
  const modeBarButtons = [flat ? ["zoom2d", "pan2d", "resetScale2d", "toImage"] : ["resetCameraLastSave3d", "toImage"]];
  await Plotly.newPlot(plot, data, layout, { responsive: true, displaylogo: false, showTips: false, modeBarButtons });
  if (clock) {
    plot.on("plotly_relayout", (change) => {
      if ("xaxis.tickvals" in change) return;
      const { tickvals, ticktext } = clockTicks(plot.layout.xaxis.range, plot.layout.width ?? plot.clientWidth);
      Plotly.relayout(plot, { "xaxis.tickvals": tickvals, "xaxis.ticktext": ticktext });
    });
  }
  if (links) plot.on("plotly_click", ({ points }) => points[0].customdata && location.assign(points[0].customdata));
}

function fitTo(width) {
  for (const plot of plots) if (plot.layout) Plotly.relayout(plot, { width, height: parseInt(plot.style.height) });
}
addEventListener("beforeprint", () => fitTo(PRINT_WIDTH));
addEventListener("afterprint", () => fitTo(null));

(async () => {
  for (const plot of plots) {
    await draw(plot).catch(console.error);
    await new Promise((resume) => setTimeout(resume)); // lets the browser show each plot as it is ready
  }
  document.documentElement.dataset.drawn = plots.length;
})();
