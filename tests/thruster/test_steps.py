import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.decomposition import PCA

from keelwatch.methods.pca_entropy import rules, steps
from keelwatch.methods.pca_entropy.rules import Symptoms, decide

seeds = st.integers(0, 2**32 - 1)


def mixed(seed, channels=4):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(channels, channels)) @ rng.normal(size=(channels, 500)) + rng.normal(size=(channels, 1))


@given(seeds)
def test_components_agree_with_scikit_learn(seed):
    record = mixed(seed)
    ours, theirs = steps.principal_components(record), PCA().fit(record.T)
    np.testing.assert_allclose(ours.shares, theirs.explained_variance_ratio_, atol=1e-9)
    np.testing.assert_allclose(np.abs(ours.scores(record)), np.abs(theirs.transform(record.T).T), atol=1e-6)


@given(seeds, st.floats(0.1, 9), st.floats(0.1, 9))
def test_entropy_agrees_with_a_histogram(seed, width, height):
    x, y = record = mixed(seed, 2)
    counts = np.histogram2d(x, y, [[-1e9, -size / 2, size / 2, 1e9] for size in (width, height)])[0]
    assert steps.plane_entropy(record, np.array([width, height])) == pytest.approx(
        stats.entropy(counts.ravel(), base=2)
    )


@given(seeds)
def test_normalising_keeps_the_scaling(seed):
    record = np.random.default_rng(seed).normal(5, [[1], [10], [100]], (3, 4000))
    normalised = steps.normalise(steps.scale(steps.centre(record), record.std(axis=1), np.array([2, 3, 1])))
    assert 0 <= normalised.min() < normalised.max() <= 1
    assert steps.dominant_channels(steps.principal_components(normalised).loadings).tolist() == [1, 0, 2]


@given(seeds)
def test_shape_survives_stretching_and_turning(seed):
    rng = np.random.default_rng(seed)
    turn, angle = rng.normal(size=(2, 2)), np.linspace(0, 2 * np.pi, 4000, endpoint=False)
    assert steps.squareness(turn @ [np.cos(angle), np.sin(angle)]) < 1e-6
    assert steps.squareness(turn @ rng.uniform(-1, 1, (2, 4000))) == pytest.approx(3 / 7, abs=0.05)


@pytest.mark.parametrize(
    ("label", "bits", "squareness"),
    [
        ("healthy", 0.9035, 0.0),
        ("breakage-1cm", 1.3355, 0.01),
        ("breakage-2cm", 1.4908, 0.03),
        ("breakage-3cm", 1.3861, 0.07),
        ("thin-rope", 1.5028, 0.3),
        ("thick-rope", 1.9488, 0.0),
        ("net", 1.6379, 0.0),
    ],
)
def test_the_papers_own_tables_give_its_conditions(label, bits, squareness):
    assert decide(Symptoms(bits, rules.TABLE_4[label], squareness)).label == label


def test_the_rules_admit_when_they_cannot_size_a_breakage():
    finding = decide(Symptoms(1.36, ("rpm", "current", "vibration"), 0.035))
    assert (finding.label, finding.severity, finding.severity_interval) == ("breakage", None, (1, 3))
    assert finding.probabilities["breakage-1cm"] == finding.probabilities["breakage-3cm"] == 0.5
    assert "cannot separate 1 cm from 3 cm" in finding.reason


def test_no_rope_is_named_without_a_load():
    assert decide(Symptoms(1.9, ("current", "rpm", "vibration"), 0.0, load=0.01)).label == "unknown"


def test_weights_are_searched_until_table_4_holds():
    parts = ["vibration", "current", "rpm"]
    # Current must lead a net, and vibration a thick rope: its weight lies between 2.2 and 2.8, above the default.
    spreads = {"net": [4.4, 2, 0.1], "thick-rope": [5.6, 2, 0.1]}
    weights = rules.learn_weights({name: np.diag(np.square(spread)) for name, spread in spreads.items()}, parts)
    assert weights[1] / weights[0] == pytest.approx(2.5, abs=0.15)


def test_users_names_for_the_papers_conditions():
    names = ["Thin rope", "1 cm breakage", "broken_blade_3cm", "net", "rope", "1.5cm", "magnet"]
    expected = ["thin-rope", "breakage-1cm", "breakage-3cm", "net", None, None, None]
    assert [rules.condition_named(name) for name in names] == expected
