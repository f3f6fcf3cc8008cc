from itertools import groupby

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from keelwatch.signals.filters import Holder, RunCounter, Smoothers
from keelwatch.signals.spectra import band_levels, band_starts

cuts = st.lists(st.integers(0, 1300), max_size=6).map(sorted)


@given(cuts, st.integers(0, 99))
def test_smoothers_agree_with_scipy_however_the_rows_are_cut(cuts, seed):
    signal, spans = np.random.default_rng(seed).normal(5, 1, (1300, 3)), (1, 2.5, 64, 3000)
    smooth = Smoothers(spans)
    ours = np.concatenate([smooth(part) for part in np.split(signal, cuts)], axis=1)
    for span, column in zip(spans, ours, strict=True):
        np.testing.assert_allclose(column, lfilter([1 / span], [1, 1 / span - 1], signal, axis=0), rtol=1e-10)


def test_a_smoother_can_start_at_the_first_value():
    np.testing.assert_allclose(Smoothers([50], start_at_first=True)(np.full((30, 1), 7.0)), 7)


def test_the_holder_fills_only_forward():
    hold = Holder(np.array([0.0]))
    parts = [[np.nan, 1, np.nan], [np.nan, 2]]
    assert [hold(np.array(part)[:, None])[:, 0].tolist() for part in parts] == [[0, 1, 1], [1, 2]]


@given(st.lists(st.booleans(), min_size=2, max_size=60), st.data())
def test_runs_carry_over_blocks(holds, data):
    cut, counter, ours = data.draw(st.integers(1, len(holds) - 1)), RunCounter(1), []
    for part in np.split(np.array(holds)[:, None], [cut]):
        columns, runs = counter(part, np.ones_like(part))
        ours += runs[:, 0].tolist() if columns.size else [0] * len(part)
    assert ours == [n * held for held, run in groupby(holds) for n, _ in enumerate(run, 1)]


def test_a_tone_lands_in_its_own_octave():
    levels = band_levels(3 * np.sin(2 * np.pi * 90 * np.arange(1024) / 1024)[None])[0]
    assert len(levels) == 1 + len(band_starts(1024))
    # The bands begin at 1, 4, 8, 16, 32, 64, 128 and 256 cycles a window.
    np.testing.assert_allclose(levels, 3 / np.sqrt(2) * np.array([1, 0, 0, 0, 0, 0, 1, 0, 0]), atol=0.01)
