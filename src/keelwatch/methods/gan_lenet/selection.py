"""Stage 2: which groups of signals saw each fault (Algorithm 1)."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import zip_longest

import numpy as np
import torch
from torch import Tensor, nn

from keelwatch.methods.gan_lenet.grouping import group_signals
from keelwatch.methods.gan_lenet.trainer import Trainer, array, predict
from keelwatch.methods.gan_lenet.windows import SIDE, Windows
from keelwatch.signals.ranks import auc
from keelwatch.support.types import Floats, State
from keelwatch.support.words import count

_FAIR_ACCURACY = 0.75
"""Halfway from chance to perfect: such a group finds most of the examples."""
_WEAK_AUC = 0.85
"""Below this, the best group is too poor a guide to leave any other out."""
_NEAR_BEST = 0.05
"""Groups whose AUC is this close to the best cannot be ranked on a few examples."""


@dataclass(frozen=True)
class Rating:
    """How well one group's autoencoder tells one fault from health."""

    fault: str
    group: int
    """Counted from 1, largest first."""
    channels: list[str]
    accuracy: float
    """With healthy and faulty data weighed equally, as in the paper."""
    recall: float
    auc: float
    chosen: bool = False

    @property
    def constant(self) -> bool:
        """Whether the group's error is the same everywhere, as for a flag that never changed."""
        return self.auc == 0.5 and not self.recall


@dataclass(frozen=True)
class Selection:
    """The signals that go into the images, and why."""

    indices: list[int]
    """Their places among the windows' signals."""
    channels: list[str]
    ratings: list[Rating]
    """For each fault, its groups from best to worst."""
    notes: list[str]

    def to_dict(self) -> State:
        """Plain JSON values."""
        return {"channels": self.channels, "ratings": list(map(asdict, self.ratings)), "notes": self.notes}


def select(windows: Windows, trainer: Trainer) -> Selection:
    """Group the signals, rate each group against each fault, and keep at most the 32 signals that an image holds.

    Any residual signals, which come last, count only for a fault that they show and the channels do not.
    """
    settings, names = trainer.settings, [signal.name for signal in windows.signals]
    rows = windows.healthy.reshape(-1, len(names))
    residual = np.array([signal.kind == "residual" for signal in windows.signals])
    measured = group_signals(
        rows[:, ~residual], size=settings.group_size, signed=settings.signed, loosest=settings.loosest
    )
    # Residuals stand alone: a group's autoencoder would rebuild the shift that two of them share.
    groups = measured + [[s] for s in np.flatnonzero(residual).tolist()]
    varies = np.ptp(rows, axis=0) > 0
    ratings, notes, rankings = [], [], []
    if windows.faults:
        errors = group_errors(windows, groups, trainer)
        healthy = errors.pop(next(iter(errors)))
        for fault, faulty in errors.items():
            rated = [
                Rating(fault, i + 1, [names[s] for s in group], *_rate(healthy[:, i], faulty[:, i], settings.mu))
                for i, group in enumerate(groups)
            ]
            if not _need_residuals(rated[: len(measured)], rated[len(measured) :], settings.gamma):
                rated = rated[: len(measured)]
            rated, note = _choose(rated, settings.gamma)
            ratings += rated
            notes += [note] if note else []
            chosen = [(s, rating) for rating in rated if rating.chosen for s in groups[rating.group - 1]]
            rankings.append([s for s, rating in chosen if varies[s] or rating.recall > 0])
    else:
        rankings = [[s for s in group if varies[s]] for group in measured]
    # Faults, or else groups, take turns, so that each has its best signals among the first 32.
    wanted = list(dict.fromkeys(s for turn in zip_longest(*rankings) for s in turn if s is not None)) or [0]
    if len(wanted) > SIDE:
        notes.append(f"An image holds {SIDE} signals, which leaves out {count(len(wanted) - SIDE, 'other')}.")
    indices = [s for group in groups for s in group if s in wanted[:SIDE]]
    return Selection(indices, [names[s] for s in indices], ratings, notes)


def group_errors(windows: Windows, groups: Sequence[Sequence[int]], trainer: Trainer) -> dict[str, Floats]:
    """Train each group's autoencoder on the healthy rows. By class: its RMSE (eq. 5), shape (samples, groups)."""
    network = trainer.build(lambda: _Autoencoders(groups))
    rows = {name: trainer.tensor(part).flatten(0, 1) for name, part in windows.classes.items()}
    healthy = next(iter(rows))
    trainer.autoencode("Rating groups of channels", network, rows[healthy], lambda batch: network(batch).mean(0).sum())
    squares = {name: array(predict(network, part)) for name, part in rows.items()}
    if trainer.settings.rmse == "row":
        return {name: np.sqrt(part) for name, part in squares.items()}
    errors = {name: np.sqrt(part.reshape(-1, SIDE, len(groups)).mean(axis=1)) for name, part in squares.items()}
    limit = np.quantile(errors[healthy], 0.99, axis=0) + 1e-3
    return {name: part / limit for name, part in errors.items()}


class _Autoencoders(nn.Module):
    """Every group's three-layer autoencoder, trained at once as the diagonal blocks of one network.

    The code is a third as wide as its group. A lone signal has none, so it is judged against its mean.
    """

    mask: Tensor
    shares: Tensor

    def __init__(self, groups: Sequence[Sequence[int]]) -> None:
        super().__init__()
        members = torch.zeros(sum(map(len, groups)), len(groups))
        for index, group in enumerate(groups):
            members[list(group), index] = 1
        widths = [min(len(group) - 1, math.ceil(len(group) / 3)) for group in groups]
        self.register_buffer("mask", members.repeat_interleave(torch.tensor(widths), dim=1))
        self.register_buffer("shares", members / members.sum(dim=0))
        self.encoder = nn.Parameter(0.1 * torch.randn(self.mask.shape))
        self.decoder = nn.Parameter(self.encoder.detach().clone())
        self.code_bias = nn.Parameter(torch.zeros(sum(widths)))
        self.bias = nn.Parameter(torch.zeros(len(members)))

    def forward(self, rows: Tensor) -> Tensor:
        """The mean squared error of each group, shape (rows, groups)."""
        code = torch.tanh(rows @ (self.encoder * self.mask) + self.code_bias)
        return (code @ (self.decoder * self.mask).T + self.bias - rows).square() @ self.shares


def _rate(healthy: Floats, faulty: Floats, mu: float) -> tuple[float, float, float]:
    """Accuracy, recall and AUC."""
    recall = float(np.mean(faulty > mu))
    return (recall + float(np.mean(healthy <= mu))) / 2, recall, auc(healthy, faulty)


def _need_residuals(measured: Sequence[Rating], residuals: Sequence[Rating], gamma: float) -> bool:
    """Whether the channels miss the fault, while a residual passes or has a clearly better AUC.

    Channels come first because a fault in one of them shows in the residuals of all that it helps to predict.
    """
    if any(rating.accuracy > min(gamma, _FAIR_ACCURACY) for rating in measured):
        return False
    best = max(rating.auc for rating in measured)
    return any(rating.accuracy > gamma or rating.auc > best + _NEAR_BEST for rating in residuals)


def _choose(ratings: list[Rating], gamma: float) -> tuple[list[Rating], str | None]:
    """Sort one fault's groups and mark the chosen. Where Algorithm 1 would choose none, say what was done."""
    ratings = sorted(ratings, key=lambda rating: (rating.accuracy <= gamma, rating.constant, -rating.auc))
    best = ratings[0]
    if best.accuracy > gamma:
        return [replace(rating, chosen=rating.accuracy > gamma) for rating in ratings], None
    weak = best.auc < _WEAK_AUC
    least = 0.0 if weak else best.auc - _NEAR_BEST
    note = f"No group passed an accuracy of {gamma:g} on {best.fault}, " + (
        f"and the best AUC is only {best.auc:.2f}, so all were kept."
        if weak
        else f"so those nearest the best AUC ({best.auc:.2f}) were chosen."
    )
    return [replace(rating, chosen=not rating.constant and rating.auc >= least) for rating in ratings], note
