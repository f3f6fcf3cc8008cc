// Reads one mission off every chart at once, by pointer or by the arrow keys.
let list, missions, chosen;

function choose(pick) {
  if (list !== document.querySelector("#shown")) {
    list = document.querySelector("#shown");
    missions = JSON.parse(list.textContent);
    chosen = missions.length;
  }
  chosen = Math.max(0, Math.min(pick(missions.length), missions.length - 1));
  const [id, number, name] = missions[chosen];
  for (const chart of document.querySelectorAll(".chart")) {
    chart.readings ??= chart.dataset.readings.split("|");
    const value = Object.assign(document.createElement("b"), { textContent: chart.readings[chosen] || "Not measured" });
    const link = Object.assign(document.createElement("a"), { href: `mission?id=${id}`, textContent: `${number}. ${name}` });
    chart.previousElementSibling.replaceChildren(value, " in ", link);
    const cursor = chart.querySelector(".cursor");
    cursor.hidden = false;
    cursor.style.left = `${(100 * (chosen + 0.5)) / missions.length}%`;
  }
}

for (const type of ["pointermove", "pointerdown"]) {
  document.addEventListener(type, ({ target, clientX }) => {
    const box = target.closest?.(".chart")?.getBoundingClientRect();
    if (box) choose((count) => Math.floor(((clientX - box.left) / box.width) * count));
  });
}
document.addEventListener("keydown", ({ target, key }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step && target.matches(".chart")) choose(() => chosen + step);
});
