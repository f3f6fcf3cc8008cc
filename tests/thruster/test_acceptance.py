import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from browser import PHONE, chromium, overflows, plots_drawn, visit  # noqa: F401
from click.testing import CliRunner
from thruster.rig import FAULTS, Rig

import keelwatch
from keelwatch import Channel, KeelwatchError, accept
from keelwatch.cli import app
from keelwatch.simulate.export import as_table

RIG = Rig()
LIMITS = {
    "throttle": 1700,
    "voltage": 16,
    "current": [4.8, 5.7],
    "rpm": [1700, 1900],
    "order_1": 0.1,
    "order_4": 0.1,
    "other_tone": 0.008,
}
FAILS = {
    "unbalance": "order_1",
    "bent-blade": "order_4",
    "bearing": "tone",
    "drag": "current",
    "weak": "rpm",
    "no-propeller": "current",
}


def changed(log, **changes):
    """Each change is None to drop the channel, or a function of its values."""
    channels = {name: c for name, c in log.channels.items() if changes.get(name, True)}
    return replace(
        log, channels={n: replace(c, values=changes[n](c.values)) if n in changes else c for n, c in channels.items()}
    )


def one(log, **arguments):
    return accept([log], **arguments).units[0]


@pytest.fixture(scope="module")
def good():
    return keelwatch.fit([RIG.run(seed) for seed in range(10)], method="pca-entropy")


@pytest.fixture(params=["good", "limits"])
def basis(request, good):
    return {"good": good} if request.param == "good" else {"limits": LIMITS}


def test_each_fault_fails_on_its_own_line(basis):
    batch = accept([RIG.run(100), RIG.run(101, None, 1750), *(RIG.run(200, fault) for fault in FAULTS)], **basis)
    assert [unit.verdict for unit in batch.units] == ["pass", "inconclusive", *["fail"] * 6]
    assert re.search("1750, .* 1698 to 1702", batch.units[1].reason)
    for unit, fault in zip(batch.units[2:], FAULTS, strict=True):
        assert any(FAILS[fault] in line.quantity for line in unit.lines if line.verdict == "fail")
        assert ("worn bearing" in unit.hint) == (fault == "bearing")


def test_the_measurements_are_the_logs_own(basis):
    log = RIG.run(102, "bearing")
    row = accept([log], **basis).table().row(0, named=True)
    tone = "new_tone" if "good" in basis else "other_tone"
    assert [row["current"], row["rpm"]] == pytest.approx(
        [log.channels[n].values.mean() for n in ("current", "rpm")], 1e-3
    )
    assert row["vibration"] == pytest.approx(log.channels["vibration"].values.std(), 0.01)
    assert (row[tone], row[f"{tone}_order"]) == (pytest.approx(0.015, 0.1), pytest.approx(5.43, abs=0.02))
    assert row[f"{tone}_max"] < row[tone]


@pytest.mark.parametrize("side", ["min", "max"])
def test_a_learned_limit_is_where_the_model_alarms(good, side):
    log = RIG.run(103)
    row = one(log, good=good).to_dict()
    margin = 0.01 if side == "max" else -0.01
    logs = [
        changed(log, current=lambda i, m=m: i - row["current"] + row[f"current_{side}"] * m)
        for m in (1 - margin, 1 + margin)
    ]
    assert [good.check(log).verdict for log in logs] == ["healthy", "fault"]
    assert [one(log, good=good).verdict for log in logs] == ["pass", "fail"]


def test_own_limits_apply_beside_the_good_units(good):
    assert one(RIG.run(100), good=good, limits={"current": 5}).verdict == "fail"
    assert one(RIG.run(200, "drag"), good=good, limits={"current": 50}).verdict == "fail"


def test_a_brief_fault_fails_though_the_means_pass(good):
    log = Rig(seconds=20).run(104)
    unit = one(changed(log, current=lambda i: i + 1.5 * (np.arange(len(i)) // 3000 == 6)), good=good)
    assert (unit.verdict, {line.verdict for line in unit.lines}) == ("fail", {"pass", None})
    assert "alarmed during the run" in unit.reason


@pytest.mark.parametrize("dropped", [{}, {"pwm": None}])
def test_idle_and_spin_up_are_left_out(dropped):
    log = changed(Rig(seconds=12).run(105, None, [1500, 1500, 1700, 1700, 1500]), **dropped)
    unit = one(log, limits={"current": [4.8, 5.7], "order_4": 0.1})
    assert unit.verdict == "pass"
    assert 4.8 < unit.span[0] < unit.span[1] < 9.7


def test_of_several_throttles_the_wanted_one_is_measured_or_else_the_highest():
    log = Rig(seconds=12).run(106, None, [1600, 1700, 1800])
    assert one(log, limits=LIMITS).verdict == "pass"
    assert one(log, limits={"current": 50}).to_dict()["throttle"] == 1800


def test_what_was_not_measured_does_not_pass(good):
    log = RIG.run(107)
    doubtful = [
        changed(log, rpm=None),
        changed(log, current=None),
        changed(log, vibration=np.zeros_like),
        changed(log, vibration=lambda v: v * np.nan),
        changed(log, voltage=lambda v: v - 2),
        log.between(0, 1.2),
        RIG.run(107, None, np.linspace(1600, 1800, 500)),
    ]
    assert "pass" not in [unit.verdict for unit in accept(doubtful, limits=LIMITS).units]
    assert "pass" not in [unit.verdict for unit in accept(doubtful[:4] + doubtful[5:], good=good).units]
    assert one(log, limits={"throttle": 1700}).verdict == "inconclusive"


def test_a_motor_that_does_not_turn_fails(basis):
    dead = changed(RIG.run(108), rpm=np.zeros_like, current=np.zeros_like, vibration=lambda v: 0.01 * v)
    assert one(dead, **basis).verdict == "fail"


def test_a_slow_log_can_meet_limits_of_current_and_speed():
    log = changed(RIG.run(109), vibration=None)
    slow = replace(log, channels={n: Channel(c.time[::200], c.values[::200]) for n, c in log.channels.items()})
    assert one(slow, limits={"current": [4.8, 5.7], "rpm": {"min": 1700}}).verdict == "pass"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "good units"),
        ({"limits": {}}, "no limit is given"),
        ({"limits": {"curent": 5}}, "no limit called curent"),
        ({"limits": {"rpm": 1800}}, r"rpm must be \[low, high\]"),
        ({"limits": {"current": "5 A"}}, "current must be a number"),
        ({"limits": {"current": [6, 5]}}, "Swap them"),
        ({"limits": {"current": float("nan")}}, "current must be"),
        ({"limits": "absent.toml"}, "Cannot read the limits in absent.toml"),
        ({"limits": LIMITS, "vibraton": "x"}, "no option vibraton"),
        ({"good": [RIG.run(seed) for seed in range(3)], "preset": "paper"}, "default preset"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    with pytest.raises(KeelwatchError, match=cause):
        accept([RIG.run(110)], **arguments)


def test_the_command(good, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new").mkdir()
    as_table(RIG.run(111), units=True).write_parquet("new/=1+1.parquet")
    as_table(RIG.run(200, "bearing"), units=True).write_parquet("new/b.parquet")
    (tmp_path / "new" / "c.csv").touch()
    (tmp_path / "limits.toml").write_text("\ufeffcurrent = [4.8, 5.7]\r\n", encoding="utf-8")
    good.save("good.kw")

    def run(*arguments):
        return CliRunner().invoke(app, ["accept", *arguments])

    done = run(
        "new", "--good", "good.kw", "--limits", "limits.toml", "--summary", "rows.csv", "--report", "s.html", "--json"
    )
    assert (done.exit_code, [json.loads(line)["verdict"] for line in done.stdout.splitlines()]) == (
        1,
        ["pass", "fail", "error"],
    )
    assert pl.read_csv("rows.csv")["unit"].to_list() == ["'=1+1.parquet", "b.parquet", "c.csv"]
    assert [run(f"new/{name}", "--limits", "limits.toml").exit_code for name in ("b.parquet", "c.csv")] == [0, 2]
    assert "would be overwritten" in str(run("new", "--limits", "limits.toml", "--summary", "limits.toml").exception)
    with pytest.raises(KeelwatchError, match="would be overwritten"):
        accept("new", good="good.kw").report("good.kw")


@pytest.mark.parametrize("count", [1, 3])
def test_each_unit_prints_on_one_a4_page(browser, good, tmp_path, count):
    # The longest sheet: many lines fail, and the name and the notes are long.
    worst = changed(RIG.run(200, "bearing"), vibration=lambda v: 4 * v, current=lambda i: 2 * i, rpm=lambda n: 0.98 * n)
    worst = replace(worst, name="<b>unit</b> " + "with a long name " * 4, notes=("A note on the log. " * 40,))
    batch = accept([worst, RIG.run(100), tmp_path / "absent.csv"][:count], good=good, limits=LIMITS)
    with visit(browser, batch.report(tmp_path / "sheets.html")) as page:
        assert plots_drawn(page) == min(count, 2)
        assert page.locator("h1", has_text="<b>unit</b>").count() == 1
        pdf = page.pdf(prefer_css_page_size=True)
    assert len(re.findall(rb"/Type /Page\b", pdf)) == count + (count > 1)
    assert re.search(rb"/MediaBox \[0 0 59[45]\.\d+ 84[12]\.\d+\]", pdf)
    with visit(browser, tmp_path / "sheets.html", width=PHONE) as page:
        assert not overflows(page)
