"""Each stage alone, against the paper's formulas and tables."""

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from keelwatch.errors import FitError, UsageError
from keelwatch.fitting import prepare
from keelwatch.methods.gan_lenet import images, lenet, refiner
from keelwatch.methods.gan_lenet.grouping import correlation_distance, group_signals
from keelwatch.methods.gan_lenet.residuals import with_residuals
from keelwatch.methods.gan_lenet.rough import RoughMaker
from keelwatch.methods.gan_lenet.selection import select
from keelwatch.methods.gan_lenet.settings import Settings
from keelwatch.methods.gan_lenet.synthesis import Synthesis, anchored, training_images
from keelwatch.methods.gan_lenet.trainer import Trainer
from keelwatch.methods.gan_lenet.windows import Cutter, Signal, Windows, gather
from keelwatch.simulate.export import as_table
from keelwatch.simulate.submersible import AFFECTED, dive


def trainer(seed=0, **settings):
    return Trainer(Settings(**{"device": "cpu", "autoencoder_steps": 60, "gan_batch": 4} | settings), seed=seed)


UNTRAINED = lenet.exported(trainer().build(lambda: lenet.lenet(2)))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def windows_of(healthy, faulty):
    count = healthy.shape[2]
    signals = [Signal(i, "value", f"s{i}", "") for i in range(count)]
    return Windows(1.0, signals, np.zeros(count), np.ones(count), {"healthy": healthy, "fault": faulty})


def test_signed_distance_is_scipys():
    rows = noise(50, 6) @ noise(6, 6, seed=1)
    np.testing.assert_allclose(
        correlation_distance(rows, signed=True), squareform(pdist(rows.T, "correlation")), 0, 1e-9
    )


@given(st.integers(1, 14), st.integers(1, 6), st.booleans(), st.integers(0, 99))
def test_groups_are_a_partition_within_the_limit(columns, size, signed, seed):
    rows = noise(40, 2, seed=seed) @ noise(2, columns, seed=seed + 1)
    groups = group_signals(rows, size=size, signed=signed)
    assert sorted(column for group in groups for column in group) == list(range(columns))
    assert max(map(len, groups)) <= size


@pytest.mark.parametrize("reading", [{}, {"signed": True, "loosest": 2}])
def test_a_dive_groups_as_in_table_3(reading):
    table = as_table(dive(duration=4000)).drop("time", "position_depth")
    groups = group_signals(table.to_numpy(), **reading)
    assert [len(group) for group in groups] == [9, 6, 5] + [1] * 32
    assert {table.columns[i] for i in groups[1]} == set(AFFECTED)


def test_algorithm_1_on_a_lone_signal_is_a_threshold_on_its_z_score():
    healthy, faulty = noise(20, 32, 2), noise(20, 32, 2, seed=1) + np.array([0, 6])
    selection = select(windows_of(healthy, faulty), trainer(rmse="row", mu=3.0))
    best = selection.ratings[0]
    assert selection.channels == best.channels == ["s1"]
    assert best.recall == pytest.approx(np.mean(abs(faulty[..., 1]) > 3), abs=0.01)
    assert best.accuracy == pytest.approx((best.recall + np.mean(abs(healthy[..., 1]) <= 3)) / 2, abs=0.01)


def test_with_no_telling_group_all_that_fit_an_image_are_kept():
    selection = select(windows_of(noise(40, 32, 40), noise(40, 32, 40, seed=1)), trainer(autoencoder_steps=1))
    assert len(selection.channels) == 32
    assert "all were kept" in selection.notes[0]
    assert "leaves out 8" in selection.notes[1]


def test_angles_become_rates_and_fast_channels_keep_their_spread():
    time = np.arange(4000) / 200
    columns = {"time": time, "heading": 50 * time % 360, "shake": 3 * np.sin(2 * np.pi * 40 * time) + noise(4000) / 99}
    data = prepare([pl.DataFrame(columns)])
    windows = gather(data.layout, data.healthy)
    means = dict(zip([signal.name for signal in windows.signals], windows.mean, strict=True))
    assert means["heading (rate)"] == pytest.approx(50, rel=0.02)
    assert means["shake (spread)"] == pytest.approx(3 / 2**0.5, rel=0.02)


def pump(seed, leak=0.0, rows=400):
    """Power follows a pressure that swings widely. A leak adds a little power, well inside its range."""
    pressure = 100 + 30 * np.sin(np.arange(rows) / 4 + seed) + noise(rows, seed=seed)
    power = 15 * pressure + 10 * noise(rows, seed=seed + 50) + leak
    return pl.DataFrame({"time": np.arange(rows, dtype=float), "pressure": pressure, "power": power})


def test_a_residual_is_the_error_of_a_ridge_regression_in_training_and_in_checking():
    from sklearn.linear_model import Ridge

    data = prepare([pump(0)], {"leak": [pump(1, leak=150)]})
    windows = with_residuals(gather(data.layout, data.healthy, data.cases))
    names = [signal.name for signal in windows.signals]
    pressure, power, residual = map(names.index, ("pressure", "power", "power (residual)"))
    healthy, faulty = (part.reshape(-1, 4).astype(float) for part in windows.classes.values())
    ridge = Ridge(0.01 * len(healthy)).fit(healthy[:, [pressure]], healthy[:, power])
    expected = (faulty[:, power] - ridge.predict(faulty[:, [pressure]])) * windows.deviation[power]
    np.testing.assert_allclose(windows.in_units("leak")[:, :, residual].ravel(), expected, atol=0.05)
    cut, usable = Cutter(data.layout, windows.signals).push(data.cases[0].faulty)
    np.testing.assert_allclose(cut[usable], windows.in_units("leak"), atol=0.05)
    assert healthy[:, residual].std() == pytest.approx(1, abs=1e-3)


def test_residuals_are_chosen_only_for_a_fault_that_the_channels_do_not_show():
    def chosen(faulty):
        data = prepare([pump(0)], {"fault": [faulty]})
        # Each channel alone, as when a relation spans several groups.
        return select(with_residuals(gather(data.layout, data.healthy, data.cases)), trainer(group_size=1)).channels

    assert set(chosen(pump(1, leak=60))) == {"power (residual)", "pressure (residual)"}
    assert chosen(pump(1, leak=3000)) == ["power"]


def test_an_example_shorter_than_an_image_is_mirrored():
    example = pump(1, rows=8)
    data = prepare([pump(0)], {"blip": [example]})
    windows = gather(data.layout, data.healthy, data.cases)
    power = windows.in_units("blip")[:, :, data.layout.names.index("power")]
    there_and_back = [*example["power"], *example["power"][::-1]]
    np.testing.assert_allclose(power[0], 2 * there_and_back, rtol=1e-5)
    assert len(np.unique(power, axis=0)) == 16


def test_training_images_mix_in_real_windows_and_swap_shapes_but_never_levels():
    ramp, zigzag = np.linspace(-1, 1, 32)[None, :, None], np.resize([-0.5, 0.5], 32)[None, :, None]
    real = windows_of(np.tile(ramp - 2, (9, 1, 1)), np.tile(ramp + 2, (9, 1, 1)))
    made = windows_of(np.tile(ramp - 3, (400, 1, 1)), np.tile(zigzag + 3, (400, 1, 1)))
    mixed = training_images(Synthesis(real, made, made, {}, {}, []), trainer(anchor=False, real_share=0.25, swap=0.5))
    healthy, faulty = (images.from_images(part, 1)[:, :, 0] for part in mixed)
    assert np.sort(healthy.mean(axis=1)) == pytest.approx([-3] * 300 + [-2] * 100, abs=0.05)
    assert np.sort(faulty.mean(axis=1)) == pytest.approx([2] * 100 + [3] * 300, abs=0.05)
    # Half take another shape, and three in eight of all shapes are zigzags.
    assert np.mean(np.abs(np.diff(healthy)).min(axis=1) > 0.5) == pytest.approx(3 / 16, abs=0.06)


def test_equation_11_on_z_scores_does_not_depend_on_units():
    window = noise(1, 32, 2)
    metres, millimetres = ((np.zeros(2), np.array([1.0, factor])) for factor in (1, 1000))
    assert (
        images.Painter("image-z", *metres).paint(window) == images.Painter("image-z", *millimetres).paint(window)
    ).all()
    assert np.ptp(images.Painter("image", *millimetres).paint(window)[0, :, 0]) <= 1


def test_fine_tuning_a_copy_leaves_the_first_refiner_alone():
    pictures = images.to_images(noise(8, 32, 2))

    def refined(tuning):
        run = trainer()
        first = refiner.Refiner(run)
        first.copy().refine(pictures, pictures, name="fault", steps=tuning)
        run.rng = np.random.default_rng(0)
        return first.refine(pictures, pictures, name="healthy", steps=1)[0]

    assert (refined(1) == refined(3)).all()


def test_equation_11():
    window = noise(1, 32, 6) * 40 + 100
    image = images.to_images(window, *images.extremes(window))[0]
    for row, column in np.ndindex(32, 32):
        assert image[row, column] == int(255 * ((window[0, row, column % 6] - window.min()) / np.ptp(window)))
    with pytest.raises(UsageError, match="at most 32"):
        images.to_images(noise(1, 32, 33))


@given(st.integers(1, 32))
def test_images_come_back_to_within_a_grey_level(signals):
    windows = 4 * noise(2, 32, signals)
    np.testing.assert_allclose(images.from_images(images.to_images(windows), signals), windows.clip(-6, 6), 0, 12 / 255)


def test_rough_health_keeps_to_the_healthy_relation_and_rough_faults_scatter():
    level = noise(40, 1, 1)
    maker = RoughMaker(np.broadcast_to(level * [1, -1, 1], (40, 32, 3)), trainer())
    healthy, faulty = maker.make(40, faulty=False), maker.make(40, faulty=True)
    assert np.sort(healthy[:, 0, 0]) == pytest.approx(np.sort(level.ravel()), abs=0.3)
    assert healthy[..., 0] == pytest.approx(-healthy[..., 1], abs=0.2)
    assert healthy.std(axis=1).max() < 1e-3 < 0.3 < faulty.std(axis=1).mean()


def shapes(layers, values, kinds):
    found = []
    for layer in layers:
        values = layer(values)
        found += [tuple(values.shape[1:])] * isinstance(layer, kinds)
    return found


def test_the_networks_have_the_shapes_of_tables_4_and_5():
    image, nn = torch.zeros(2, 1, 32, 32), torch.nn
    kinds = nn.Conv2d | nn.ConvTranspose2d | nn.Linear
    assert shapes(refiner.generator(), image, kinds) == [(100,), (128, 4, 4), (64, 8, 8), (32, 16, 16), (1, 32, 32)]
    assert shapes(refiner.discriminator(), image, kinds) == [(32, 16, 16), (64, 8, 8), (128, 4, 4), (1,)]
    layers = [layer for half in lenet.lenet(2) for layer in half]
    assert shapes(layers, image, kinds) == [(16, 28, 28), (32, 10, 10), (120,), (84,), (2,)]


def test_the_losses_are_equations_9_and_10():
    (real, made), (x, g) = noise(2, 5), noise(2, 5, 9, seed=1)
    d_real, d_made = 1 / (1 + np.exp(-real)), 1 / (1 + np.exp(-made))
    cosine = (g * x).sum(axis=1) / np.linalg.norm(g, axis=1) / np.linalg.norm(x, axis=1)
    assert refiner.discriminator_loss(*map(torch.tensor, (real, made))).item() == pytest.approx(
        np.mean(-np.log(d_real) - np.log(1 - d_made))
    )
    assert refiner.generator_loss(*map(torch.tensor, (made, g, x)), 3).item() == pytest.approx(
        np.mean(-np.log(d_made) + 3 * (1 - cosine))
    )


def test_a_refiner_moves_towards_the_real_images_and_is_seeded():
    rough, real = images.to_images(noise(8, 32, 2)), images.to_images(noise(8, 32, 2) + np.array([4, -4]))
    before = torch.get_rng_state()
    refined, curves = refiner.refine(rough, real, trainer(gan_steps=25, gan_rate=2e-3), signals=2)
    levels = images.from_images(refined, 2).mean(axis=(0, 1))
    assert levels[0] > 1 > -1 > levels[1]
    assert curves["step"][-1] == 25
    one, again, other = (refiner.refine(rough, real, trainer(seed, gan_steps=1))[0] for seed in (1, 1, 2))
    assert (one == again).all()
    assert (one != other).any()
    assert (torch.get_rng_state() == before).all()


@pytest.mark.parametrize("settings", [{"gan_rate": 1e7, "gan_optimizer": "sgd"}, {"gan_rate": 5.0}])
def test_a_diverged_refiner_is_an_error(settings):
    pictures = images.to_images(noise(8, 32, 2))
    with pytest.raises(FitError, match="refiner of leak data diverged"):
        refiner.refine(pictures, pictures, trainer(gan_steps=8, **settings), name="leak")


def test_anchoring_keeps_the_shape_and_takes_level_and_spread():
    made, partners = noise(5, 32, 3), 7 + 3 * noise(5, 32, 3, seed=1)
    moved = anchored(made, partners, noise(9, 32, 3), np.random.default_rng(0), mildest=1, wander=0)
    np.testing.assert_allclose([moved.mean(1), moved.std(1)], [partners.mean(1), partners.std(1)], 1e-3)
    assert np.corrcoef(made[0, :, 0], moved[0, :, 0])[0, 1] == pytest.approx(1)


def test_numpy_runs_the_network_as_pytorch_does():
    network, grey = trainer().build(lambda: lenet.lenet(3)), images.to_images(2 * noise(20, 32, 7))
    expected = network(torch.tensor(6 * (grey[:, None] / 127.5 - 1), dtype=torch.float32)).detach()
    np.testing.assert_allclose(lenet.exported(network).logits(grey), expected, atol=1e-5)


@given(st.lists(st.integers(0, 300), max_size=80))
def test_images_that_share_rows_get_the_logits_of_separate_images(starts):
    rows, starts = images.to_images(2 * noise(1, 332, 7))[0], np.array(starts, dtype=int)
    separate = UNTRAINED.logits(rows[starts[:, None] + np.arange(32)])
    np.testing.assert_allclose(UNTRAINED.sliding_logits(rows, starts), separate, atol=1e-12)


def test_real_images_and_fine_tuning_leave_what_they_must_alone():
    made = [images.to_images(noise(10, 32, 2) + shift) for shift in (0, 3)]

    def weights(real, tuning):
        settings = trainer(lenet_steps=1, lenet_batch=4, tuning_steps=tuning)
        return lenet.train_lenet(made, settings, real=real)[0].weights

    first = weights(made, 1)
    assert all(map(np.array_equal, first, weights(made[::-1], 1), strict=False))
    assert list(map(np.array_equal, first, weights(made, 2), strict=False)) == [True, True, False, False, False]


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_cuda_is_refused_where_there_is_none():
    with pytest.raises(UsageError, match="no CUDA device"):
        trainer(device="cuda")
