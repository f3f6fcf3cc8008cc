import numpy as np
import pytest

from keelwatch import Channel, Recording
from keelwatch.errors import UsageError
from keelwatch.simulate import boat, inject

RAMP = Recording({"x": Channel(np.arange(6.0), np.arange(10.0, 16))})


@pytest.mark.parametrize(
    ("kind", "size", "middle"),
    [
        ("bias", 2, [14, 15, 16]),
        ("drift", 2, [12, 14, 16]),
        ("stuck", 0, [12, 12, 12]),
        ("dropout", 0, [np.nan] * 3),
        ("gain", 0.5, [6, 6.5, 7]),
    ],
)
def test_only_the_span_changes(kind, size, middle):
    faulty = inject(RAMP, "x", kind, size=size, start=2, end=4)
    np.testing.assert_array_equal(faulty.channels["x"].values, [10, 11, *middle, 15])
    assert RAMP.channels["x"].values.tolist() == [10, 11, 12, 13, 14, 15]


def test_noise_has_the_size_asked_for():
    log = boat()
    added = inject(log, "surge", "noise", size=0.5).channels["surge"].values - log.channels["surge"].values
    assert added.std() == pytest.approx(0.5, rel=0.05)


@pytest.mark.parametrize(("channel", "kind", "start"), [("y", "bias", 0), ("x", "rust", 0), ("x", "bias", 99)])
def test_a_fault_that_cannot_be_placed_is_an_error(channel, kind, start):
    with pytest.raises(UsageError):
        inject(RAMP, channel, kind, start=start)


def test_the_boat_is_its_healthy_twin_until_the_onset():
    healthy, faulty = (boat(seed=4, fault=fault, onset=100).channels["surge"].values for fault in (None, "thrust-loss"))
    np.testing.assert_array_equal(healthy[:1000], faulty[:1000])
    assert np.abs(faulty[1000:]).mean() < 0.95 * np.abs(healthy[1000:]).mean()
