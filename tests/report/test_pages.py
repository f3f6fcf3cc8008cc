from browser import chromium, plots_drawn, visit  # noqa: F401

from keelwatch.report import index_entry, write_index
from keelwatch.simulate import boat


def test_index(browser, boat_model, tmp_path):
    results = [boat_model.check(boat(seed=50)), boat_model.check(boat(seed=51, fault="leak"))]
    entries = [index_entry(r, r.report(tmp_path / f"{r.log.name}.html").name) for r in results]
    entries.append({"log": "x", "verdict": "error", "reason": "cut"})
    with visit(browser, write_index(entries, tmp_path / "index.html")) as page:
        assert plots_drawn(page) == 1
