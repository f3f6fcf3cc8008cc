"""What every method must do. A method's tests subclass `MethodContract` and give it a `setup` fixture."""

import json
import tracemalloc
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pytest

import keelwatch
from keelwatch.simulate import inject
from keelwatch.simulate.export import as_table
from keelwatch.vehicle.description import Vehicle


@dataclass
class Setup:
    healthy: list
    """Recordings to fit on."""
    quiet: keelwatch.Recording
    """An unseen healthy log."""
    faulty: keelwatch.Recording
    """An unseen log whose fault begins part of the way through."""
    needed: str
    """A channel that the method judges."""
    options: dict = field(default_factory=dict)
    """For `fit`, with any `faults` as a mapping to lists of recordings or as a list of examples."""
    tolerance: float = 1e-6

    def fit(self, change=lambda log: log, **more):
        options = self.options | more
        if isinstance(faults := options.get("faults"), dict):
            options["faults"] = {name: [change(log) for log in logs] for name, logs in faults.items()}
        elif faults:
            options["faults"] = [replace(example, log=change(example.log)) for example in faults]
        return keelwatch.fit([change(log) for log in self.healthy], **options)


def outline(events):
    return [(e.id, e.start, e.end, e.channels, e.diagnosis.label, e.advice) for e in events if e.state == "closed"]


def streamed(model, chunks):
    stream = model.stream()
    return [event for chunk in chunks for event in stream.push(chunk)] + stream.close()


class MethodContract:
    @pytest.fixture(scope="class")
    @classmethod
    def model(cls, setup):
        return setup.fit()

    @pytest.fixture(scope="class")
    @classmethod
    def result(cls, setup, model):
        return model.check(setup.faulty)

    def same(self, setup, one, other):
        np.testing.assert_allclose(one.timeline.score, other.timeline.score, setup.tolerance, setup.tolerance)
        assert outline(one.events) == outline(other.events)

    def test_tells_fault_from_health(self, setup, model, result):
        assert result.verdict == "fault"
        assert model.check(setup.quiet).verdict == "healthy"

    @pytest.mark.parametrize("pieces", [2, 9, 150])
    def test_any_chunking_gives_the_same_events(self, setup, model, result, pieces):
        cuts = np.sort(np.random.default_rng(pieces).uniform(0, setup.faulty.duration, pieces - 1))
        chunks = [setup.faulty.between(*span) for span in pairwise([0, *cuts, np.inf])]
        assert outline(streamed(model, chunks)) == outline(result.events)

    def test_a_stream_of_frames_gives_the_same_events(self, setup, model, result):
        table = as_table(setup.faulty)
        assert outline(streamed(model, table.iter_slices(table.height // 23))) == outline(result.events)

    @pytest.mark.parametrize("share", [0.31, 0.77])
    def test_the_future_changes_no_earlier_score(self, setup, model, result, share):
        early = model.check(setup.faulty.between(0, share * setup.faulty.duration)).timeline
        rows = len(early.time)
        assert rows > 0.2 * len(result.timeline.time)
        np.testing.assert_allclose(early.score, result.timeline.score[:rows], setup.tolerance, setup.tolerance)
        assert (early.alarm == result.timeline.alarm[:rows]).all()

    def test_channel_order_does_not_matter(self, setup, result):
        def backwards(log):
            return replace(log, channels=dict(reversed(log.channels.items())))

        self.same(setup, setup.fit(backwards).check(setup.faulty), result)

    def test_unit_scale_does_not_matter(self, setup, model):
        # Powers of two, so that scaling itself rounds nothing.
        def rescaled(log):
            factors = {name: 2.0 ** (10 if i % 2 else -7) for i, name in enumerate(sorted(log.channels))}
            scaled = {name: replace(c, values=c.values * factors[name]) for name, c in log.channels.items()}
            return replace(log, channels=scaled)

        # The checks of physics take the units at their word, so here neither model knows what its channels measure.
        scaled = replace(setup.fit(rescaled, roles=model.summary.roles), vehicle=Vehicle())
        self.same(setup, scaled.check(rescaled(setup.faulty)), replace(model, vehicle=Vehicle()).check(setup.faulty))

    def test_save_and_load_change_nothing(self, setup, model, result, tmp_path):
        model.save(tmp_path / "model.kw")
        loaded = keelwatch.load(tmp_path / "model.kw")
        again = loaded.check(setup.faulty)
        np.testing.assert_array_equal(again.timeline.score, result.timeline.score)
        assert json.dumps(again.to_dict(), allow_nan=False) == json.dumps(result.to_dict())
        assert loaded.diagnose(setup.faulty) == model.diagnose(setup.faulty)
        assert loaded.summary == model.summary

    def test_checking_changes_neither_the_model_nor_the_log(self, setup, model, result):
        before = {name: channel.values.copy() for name, channel in setup.faulty.channels.items()}
        model.check(setup.quiet)
        assert model.check(setup.faulty).events == result.events
        for name, values in before.items():
            np.testing.assert_array_equal(setup.faulty.channels[name].values, values)

    def test_a_missing_or_dead_channel_is_never_healthy(self, setup, model):
        rest = {name: channel for name, channel in setup.quiet.channels.items() if name != setup.needed}
        for log in replace(setup.quiet, channels=rest), inject(setup.quiet, setup.needed, "dropout"):
            result = model.check(log)
            assert result.verdict == "inconclusive"
            assert setup.needed in result.reason

    @pytest.mark.parametrize("kind", ["dropout", "stuck"])
    def test_a_sensor_that_fails_is_a_fault(self, setup, model, kind):
        result = model.check(inject(setup.quiet, setup.needed, kind, start=setup.quiet.duration / 3))
        assert (setup.needed, kind) in [(item.channel, item.kind) for e in result.events for item in e.evidence]

    def test_one_row_is_inconclusive(self, setup, model):
        assert model.check(setup.quiet.between(0, 1e-9)).verdict == "inconclusive"

    def test_a_streams_memory_is_bounded(self, setup, model):
        stream, length = model.stream(), setup.faulty.duration + model.layout.step
        laps = max(3, int(700 * model.layout.step / length) + 1)
        sizes = []
        tracemalloc.start()
        for lap in range(3 * laps):
            stream.push(replace(setup.faulty, origin=lap * length))
            sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        assert sizes[-1] < 1.1 * max(sizes[: 2 * laps]) + 100_000
