"""The submersible paper's pictures (its Figures 10 to 13), and the images that LeNet-5 saw in this log."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from keelwatch.methods.gan_lenet.detector import GanLenetDetector
from keelwatch.methods.gan_lenet.windows import SIDE, Cutter
from keelwatch.model.result import Result
from keelwatch.report.pictures import Picture
from keelwatch.report.style import BLUE, GREY, INK, ORANGE, SERIES, VERMILION, label
from keelwatch.signals.align import align
from keelwatch.support.types import Ints, State
from keelwatch.support.words import clock, duration, listing

_MOST_GROUPS = 8
_MOST_CLASSES = 5
_STAGES = {"real": INK, "rough": ORANGE, "refined": BLUE}


def pictures(result: Result) -> list[Picture]:
    """The pictures of a log that gan-lenet has checked. A log with no whole window has only the model's."""
    return [*_seen(result), *model_pictures(result.detector)]


def model_pictures(detector: GanLenetDetector) -> list[Picture]:
    """The selection, the samples at each stage, and the training curves."""
    record = detector.record
    samples = record["samples"][: _MOST_CLASSES * len(_STAGES)]
    return [
        *([_groups(record["selection"]["ratings"])] if record["selection"]["ratings"] else []),
        _images(samples),
        _traces(detector, samples),
        *([_refiners(record["refiners"])] if record["refiners"] else []),
        _lenet(record["lenet"]),
    ]


def _seen(result: Result) -> list[Picture]:
    detector: GanLenetDetector = result.detector
    if not len(frames := align(result.log, result.layout)):
        return []
    windows, usable = Cutter(result.layout, detector.signals).push(frames)
    if not len(ends := np.flatnonzero(usable)):
        return []
    scores = np.nan_to_num(np.interp(frames.time[ends], result.timeline.time, result.timeline.score))
    order = np.argsort(scores, kind="stable")
    picks = {"lowest": order[0], "median": order[len(order) // 2], "highest": order[-1]}
    images = detector.painter.paint(detector.standardised(windows[ends[list(picks.values())]]))
    columns = [f"{name} score<br>{clock(frames.time[ends[pick]])}" for name, pick in picks.items()]
    caption = (
        f"Each image is the {duration(SIDE * result.layout.step)} up to the time shown. Time runs down, lighter is "
        f"higher, and the columns repeat {listing(signal.name for signal in detector.signals)}."
    )
    return [("What LeNet-5 saw", caption, _mosaic({"": list(images)}, columns))]


def _mosaic(rows: Mapping[str, Sequence[Ints]], columns: Sequence[str]) -> go.Figure:
    """Images in a grid, with named rows and columns."""
    pitch = SIDE + 3
    grey = np.full((len(rows) * pitch - 3, len(columns) * pitch - 3), 255, dtype=np.uint8)
    for row, images in enumerate(rows.values()):
        for column, image in enumerate(images):
            grey[row * pitch : row * pitch + SIDE, column * pitch : column * pitch + SIDE] = image
    scale = [[0, "black"], [1, "white"]]
    figure = go.Figure(go.Heatmap(z=grey, zmin=0, zmax=255, colorscale=scale, showscale=False, hoverinfo="z"))

    def axis(names: Sequence[str]) -> State:
        middles = [index * pitch + SIDE / 2 for index in range(len(names))]
        return {"tickvals": middles, "ticktext": names, "showgrid": False, "constrain": "domain"}

    return figure.update_layout(
        height=90 + 140 * len(rows),
        xaxis=axis(columns) | {"side": "top", "tickangle": 0},
        yaxis=axis(list(map(label, rows))) | {"autorange": "reversed", "scaleanchor": "x"},
    )


def _groups(ratings: Sequence[State]) -> Picture:
    several = len({rating["fault"] for rating in ratings}) > 1
    best = sorted(ratings, key=lambda rating: not rating["chosen"])[:_MOST_GROUPS]
    names = [label(f"{r['fault']}: " * several + f"group {r['group']}" + " (chosen)" * r["chosen"]) for r in best]
    members = [label(listing(rating["channels"], 4)) for rating in best]
    figure = go.Figure()
    for measure, colour in ("accuracy", BLUE), ("recall", ORANGE):
        values = [rating[measure] for rating in best]
        figure.add_bar(x=values, y=names, name=measure, orientation="h", marker_color=colour, hovertext=members)
    figure.update_layout(
        height=90 + 34 * len(best), xaxis_range=[0, 1], yaxis={"type": "category", "autorange": "reversed"}
    )
    caption = (
        "How well each group's autoencoder tells the examples from healthy data; an accuracy of 0.5 is chance. "
        f"Group {best[0]['group']} holds {listing(best[0]['channels'], 10)}."
    )
    return "Groups of channels", caption, figure


def _images(samples: Sequence[State]) -> Picture:
    rows: dict[str, list[Ints]] = {}
    for sample in samples:
        rows.setdefault(sample["label"], []).append(sample["images"][1])
    caption = "One image of each class at each stage. Rough and refined images are synthetic."
    return "Real, rough and refined images", caption, _mosaic(rows, list(_STAGES))


def _traces(detector: GanLenetDetector, samples: Sequence[State]) -> Picture:
    """The signal whose spread differs most between the real classes, as in the paper's Figure 12."""
    real = {sample["label"]: sample["values"] for sample in samples if sample["stage"] == "real"}
    spreads = np.log([detector.standardised(values).std(axis=1).mean(axis=0) + 1e-3 for values in real.values()])
    index = int(np.ptp(spreads, axis=0).argmax())
    signal, names = detector.signals[index], list(real)
    figure = make_subplots(len(names), 1, shared_xaxes=True, subplot_titles=list(map(label, names)))
    for sample in samples:
        values = np.pad(sample["values"][:, :, index], ((0, 0), (0, 1)), constant_values=np.nan).ravel()
        figure.add_scatter(
            x=np.arange(len(values)) * detector.layout.step,
            y=values.astype(np.float32),
            name=sample["stage"],
            legendgroup=sample["stage"],
            showlegend=sample["label"] == names[0],
            line={"color": _STAGES[sample["stage"]], "width": 1.2},
            mode="lines",
            row=names.index(sample["label"]) + 1,
            col=1,
        )
    figure.update_yaxes(title=label(signal.unit)).update_annotations(font_size=12, x=1, xanchor="right")
    figure.update_xaxes(title="seconds", row=len(names)).update_layout(height=80 + 170 * len(names))
    return "Real, rough and refined traces", f"Separate windows of {signal.name}, laid end to end.", figure


def _refiners(curves: Mapping[str, State]) -> Picture:
    figure = go.Figure()
    for (name, curve), colour in zip(curves.items(), cycle((BLUE, VERMILION, *SERIES[1:5]))):
        for network, dash in ("generator", "solid"), ("discriminator", "dot"):
            line = {"color": colour, "dash": dash}
            figure.add_scatter(x=curve["step"], y=curve[network], name=label(f"{name} {network}"), line=line)
    figure.update_traces(mode="lines").update_layout(height=320, xaxis_title="step", yaxis_title="loss")
    return "Training the refiners", "A discriminator that cannot tell real from refined has a loss of 1.39.", figure


def _lenet(curve: State) -> Picture:
    figure = go.Figure()
    for key, name, colour in (
        ("synthetic", "accuracy, synthetic", BLUE),
        ("real", "accuracy, real", INK),
        ("loss", "loss", GREY),
    ):
        figure.add_scatter(x=curve["step"], y=curve[key], name=name, mode="lines", line_color=colour)
    figure.update_layout(height=300, xaxis_title="step", yaxis_rangemode="tozero")
    caption = (
        "Pretraining, and then fine-tuning. The real images are those that the synthetic ones were made from, "
        "so their accuracy says nothing of unseen missions."
    )
    return "Training LeNet-5", caption, figure
