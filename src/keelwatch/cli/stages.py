"""What `select` and `augment` share: from the command line's logs to gan-lenet's windows and trainer."""

from typing import TYPE_CHECKING, Any

from keelwatch.cli.terminal import note

if TYPE_CHECKING:
    from keelwatch.examples import Labels
    from keelwatch.methods.gan_lenet.trainer import Trainer
    from keelwatch.methods.gan_lenet.windows import Windows
    from keelwatch.support.types import Progress


def begin(
    given: Labels,
    options: dict[str, Any],
    progress: Progress,
    *,
    seed: int,
    commands: list[str] | None,
    ignore: list[str],
    roles: dict[str, str],
    **reading: Any,
) -> tuple[Windows, Trainer]:
    """Read the logs as `fit` would, and cut them into windows."""
    from keelwatch.methods.gan_lenet import require_torch

    require_torch()
    from keelwatch.fitting import prepare
    from keelwatch.logs.options import ReadOptions
    from keelwatch.methods.base import Training
    from keelwatch.methods.gan_lenet.residuals import with_residuals
    from keelwatch.methods.gan_lenet.settings import Settings
    from keelwatch.methods.gan_lenet.trainer import Trainer
    from keelwatch.methods.gan_lenet.windows import gather

    data = prepare(
        given.healthy,
        given.examples,
        ReadOptions(**reading),
        commands=commands,
        ignore=ignore,
        roles=roles,
        progress=progress,
    )
    for text in data.notes:
        note(text)
    settings = Settings.of(Training(data.layout, data.healthy, options=options))
    windows = gather(data.layout, data.healthy, data.cases)
    windows = with_residuals(windows) if settings.residuals else windows
    return windows, Trainer(settings, seed=seed, progress=progress)
