"""The whole method, trained briefly on short simulated dives."""

import json
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from contract import MethodContract, Setup

import keelwatch
from keelwatch.errors import FitError, UsageError
from keelwatch.report.pictures.gan_lenet import pictures
from keelwatch.simulate import inject
from keelwatch.simulate.export import as_table
from keelwatch.simulate.submersible import AFFECTED, dive

TINY = {
    "method": "gan-lenet",
    "device": "cpu",
    "autoencoder_steps": 60,
    "samples": 160,
    "gan_steps": 6,
    "gan_batch": 4,
    "lenet_steps": 50,
    "lenet_batch": 16,
    "tuning_steps": 5,
}


def short(seed, **fault):
    return dive(seed=seed, duration=300, **fault)


def failed(seed):
    return short(seed, fault="valve-box", onset=150, severity=2.5)


HEALTHY = [short(seed) for seed in range(8)]
FAULTS = [keelwatch.Example(failed(seed), "flooded", start=165) for seed in (20, 21)]


class TestGanLenet(MethodContract):
    @pytest.fixture(scope="class")
    @classmethod
    def setup(cls):
        return Setup(HEALTHY, short(30), failed(31), "tank_pressure", TINY | {"faults": FAULTS})

    def test_the_network_alone_finds_names_and_times_the_fault(self, setup, model):
        alone = replace(model, detector=replace(model.detector, guard_weight=0.0))
        (event,) = alone.check(setup.faulty).events
        assert 150 < event.start < 180
        assert event.end > 295
        assert event.diagnosis.label == "flooded"
        assert set(event.channels) <= {signal.name for signal in model.detector.signals} == set(AFFECTED)
        assert sum(alone.diagnose(setup.faulty).probabilities.values()) == pytest.approx(1)
        assert alone.diagnose(setup.quiet).label == "healthy"

    def test_a_fault_outside_the_images_is_not_healthy(self, setup, model):
        log = inject(setup.quiet, "current_110v", "bias", size=60, start=100)
        assert model.check(log).events[0].channels[0] == "current_110v"
        assert model.diagnose(log).label == "unknown"

    def test_a_fault_far_from_the_examples_gets_no_name(self, setup, model):
        assert model.diagnose(inject(setup.quiet, "tank_pressure", "bias", size=5, start=100)).label == "unknown"

    def test_only_missions_that_no_stage_saw_set_the_threshold(self, model):
        assert [peak is not None for peak in model.summary.calibration.peaks] == [False, False, True, False] * 2

    def test_checking_needs_no_pytorch(self, model, tmp_path):
        model.save(tmp_path / "dive.kw")
        script = (
            "import sys; sys.modules['torch'] = None; import keelwatch\n"
            "from keelwatch.simulate.submersible import dive\n"
            "log = dive(seed=31, duration=300, fault='valve-box', severity=2.5)\n"
            "print(keelwatch.load(sys.argv[1]).check(log).verdict); keelwatch.fit([log], method='gan-lenet')"
        )
        run = subprocess.run([sys.executable, "-c", script, tmp_path / "dive.kw"], capture_output=True, text=True)
        assert run.stdout == "fault\n"
        assert 'pip install ".[deep]"' in run.stderr

    def test_pictures_cope_with_any_log(self, setup, model, result):
        drawn = pictures(result)
        assert sum(len(figure.to_json()) for _, _, figure in drawn) < 500_000
        assert [p[0] for p in pictures(model.check(setup.quiet.between(0, 3)))] == [p[0] for p in drawn[1:]]


def test_several_faults_are_told_apart():
    def surging(seed):
        return inject(short(seed), "current_110v", "noise", size=40, start=150, seed=seed)

    faults = [*FAULTS, keelwatch.Example(surging(22), "surging", start=150)]
    model = keelwatch.fit(HEALTHY, faults=faults, **TINY | {"lenet_steps": 80})
    assert [model.diagnose(log).label for log in (failed(31), surging(32))] == ["flooded", "surging"]


def test_injected_faults_stand_in_and_the_model_says_so():
    stages = {}
    model = keelwatch.fit(HEALTHY, progress=stages.__setitem__, **TINY)
    assert any("injected into healthy data stood in" in note for note in model.summary.notes)
    assert stages["Refining injected data"] == stages["Fine-tuning LeNet-5"] == stages["Training gan-lenet"] == 1
    finding = model.diagnose(inject(short(30), "tank_pressure", "bias", size=1, start=100))
    assert (finding.label, list(finding.probabilities)) == ("unknown", ["healthy"])


def test_a_small_leak_is_found_in_the_relation_between_channels(tmp_path):
    def pump(seed, leak=0.0):
        rng, time = np.random.default_rng(seed), np.arange(300.0)
        pressure, flow = 30 * np.sin(time / 4 + seed), 30 * np.sin(time / 2.3 + 2 * seed)
        power = pressure + flow + rng.normal(0, 1, 300) + leak * (time >= 150)
        return pl.DataFrame({"time": time, "pressure": pressure + rng.normal(0, 1, 300), "flow": flow, "power": power})

    shares = []
    options = TINY | {"guard": False, "group_size": 1, "progress": lambda stage, done: shares.append((stage, done))}
    faults = [keelwatch.Example(pump(20, leak=6), "leak", start=150)]
    keelwatch.fit([pump(seed) for seed in range(8)], faults=faults, **options).save(tmp_path / "pump.kw")
    model = keelwatch.load(tmp_path / "pump.kw")
    assert "power (residual)" in model.summary.notes[0]
    assert model.check(pump(30)).verdict == "healthy"
    (event,) = model.check(pump(31, leak=6)).events
    assert (150 < event.start < 190, event.diagnosis.label) == (True, "leak")
    assert model.check(pump(30).drop("flow")).verdict == "inconclusive"
    whole = [done for stage, done in shares if stage == "Training gan-lenet"]
    assert (whole, whole[0], whole[-1]) == (sorted(whole), 0, 1)


def test_a_long_run_prints_its_time_left(monkeypatch, capsys):
    from keelwatch.cli import terminal

    seconds = 0
    monkeypatch.setattr(terminal, "time", SimpleNamespace(monotonic=lambda: seconds))
    with terminal.progress() as update:
        for seconds in range(601):
            update("Training", seconds / 600)
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 20
    assert "Training: 50% done, about 5 min left." in lines[10]


def test_the_paper_preset_fixes_its_threshold_and_has_no_guard():
    model = keelwatch.fit(HEALTHY[:3], faults=FAULTS, preset="paper", **TINY | {"lenet_steps": 5, "samples": 40})
    assert model.summary.calibration.promised is None
    assert model.detector.guard_weight == 0
    assert any("guard is off" in note for note in model.summary.notes)


@pytest.mark.parametrize(
    "wrong",
    [{"preset": "fast"}, {"epochs": 3}, {"samples": 2.5}, {"mu": float("nan")}, {"guard": "no"}, {"scale": "image"}],
)
def test_bad_options_are_refused_by_name(wrong):
    with pytest.raises(UsageError, match=next(iter(wrong))):
        keelwatch.fit(HEALTHY[:1], **TINY | wrong)


def test_data_too_short_for_an_image_is_refused():
    with pytest.raises(FitError, match=r"No example of blip has 8 whole rows \(4 s\)"):
        keelwatch.fit(HEALTHY[:3], faults=[keelwatch.Example(failed(20), "blip", start=200, end=203)], **TINY)
    with pytest.raises(FitError, match="sets the threshold"):
        keelwatch.fit([HEALTHY[0].between(0, 60)], **TINY)


class TestCommands:
    @pytest.fixture(scope="class")
    @classmethod
    def run(cls, tmp_path_factory):
        """In this process, which has imported PyTorch already."""
        from click.testing import CliRunner

        from keelwatch.cli import app

        folder = tmp_path_factory.mktemp("dives")
        as_table(HEALTHY[0], units=True).write_csv(folder / "healthy.csv")
        as_table(failed(20).between(170, 300), units=True).write_csv(folder / "bad.csv")
        options = [part for key in list(TINY)[1:] for part in ("--option", f"{key}={TINY[key]}")]
        logs = [str(folder / "healthy.csv"), "--fault", f"flooded={folder / 'bad.csv'}"]
        return lambda name, *more: CliRunner().invoke(app, [name, *logs, *options, *more], catch_exceptions=False)

    def test_select_finds_the_six_channels(self, run):
        assert set(json.loads(run("select", "--json").stdout)["channels"]) == set(AFFECTED)
        assert "Chose 6 channels: " in run("select").stdout

    def test_augment_writes_marked_windows_in_the_channels_units(self, run, tmp_path):
        run("augment", "-o", str(tmp_path / "made.csv"), "-n", "40")
        table = pl.read_csv(tmp_path / "made.csv")
        assert table["synthetic"].all()
        assert (table.height, table["window"].n_unique(), table["time"].max()) == (40 * 32, 40, 15.5)
        made, real = table.filter(label="healthy")["tank_pressure [bar]"], HEALTHY[0].channels["tank_pressure"].values
        assert made.mean() == pytest.approx(real.mean(), abs=np.std(real))
        assert table.filter(label="flooded")["current_24v [A]"].mean() > table["current_24v [A]"].mean()


def test_a_network_that_misses_its_own_examples_calls_no_log_healthy():
    model = keelwatch.fit(HEALTHY, faults={"invisible": [short(40)]}, **TINY)
    result = model.check(HEALTHY[0])
    assert (result.verdict, "can call no log healthy" in result.reason) == ("inconclusive", True)
