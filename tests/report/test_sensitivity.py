import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import keelwatch
from keelwatch.errors import UsageError
from keelwatch.sensitivity import measure_sensitivity, smallest_found
from keelwatch.simulate import boat, inject
from keelwatch.simulate.export import as_table


def mission(seed, **options):
    """A boat with few channels, since each one takes some hundred trials."""
    log = boat(seed=seed, duration=150, **options)
    kept = ("throttle_left", "throttle_right", "surge", "current")
    return replace(log, channels={name: log.channels[name] for name in kept})


@pytest.fixture(scope="module")
def model():
    return keelwatch.fit([mission(seed) for seed in range(20)])


@given(st.lists(st.integers(0, 14), min_size=3, max_size=20), st.integers(0, 2))
def test_the_search_gives_the_order_statistic(needs, misses):
    found = smallest_found([lambda size, need=need: size >= need for need in needs], range(12), misses)
    answer = sorted(needs)[-1 - misses]
    assert found == (answer if answer < 12 else None)


def test_the_search_is_not_misled_by_sizes_too_large_to_judge():
    assert smallest_found([lambda size: 10 <= size < 20] * 3, range(70), 1) == 10


def test_the_sizes_hold_on_fresh_logs_through_check(model):
    table = measure_sensitivity(model, [mission(seed) for seed in range(50, 54)], within=20)
    assert set(table["channels"]) == {"surge", "current"}

    def found(name, kind, size):
        logs = (inject(mission(60 + n), name, kind, size=size * (-1) ** n, start=60, end=80) for n in range(10))
        return sum(bool(model.check(log.between(0, 80)).timeline.alarm[600:].any()) for log in logs)

    for name, kind in ("surge", "bias"), ("current", "drift"):
        size = table["channels"][name][kind]
        assert found(name, kind, size) >= 8
        assert found(name, kind, size / 5) <= 3


def test_training_logs_are_known_by_their_data_and_refused(model):
    with pytest.raises(UsageError, match=r"fitted on them.*: renamed\.csv"):
        measure_sensitivity(model, [replace(mission(3), name="renamed.csv")])


def test_a_log_with_a_fault_is_refused(model):
    with pytest.raises(UsageError, match="verdict is fault"):
        measure_sensitivity(model, mission(50, fault="speed-bias", severity=5))


@pytest.mark.parametrize("within", [0, -1, float("nan"), 1000])
def test_an_impossible_time_is_refused(model, within):
    with pytest.raises(UsageError, match=r"at least|shorter"):
        measure_sensitivity(model, mission(50), within=within)


def test_the_command_writes_a_model_whose_reports_carry_the_table(model, cli, tmp_path):
    model.save(tmp_path / "boat.kw")
    for name, seed in ("seen", 2), ("new", 50):
        as_table(mission(seed)).write_csv(tmp_path / f"{name}.csv")
    run = cli("sensitivity", "boat.kw", "seen.csv", "new.csv", "-o", "out.kw", "--json", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert "fitted on them, which would flatter it: seen.csv" in run.stderr
    table, measured = json.loads(run.stdout), keelwatch.load(tmp_path / "out.kw")
    assert table["logs"] == ["new.csv"]
    assert measured.sensitivity == table
    page = measured.check(mission(51)).report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert f">{table['channels']['surge']['bias']:g} m/s" in page
