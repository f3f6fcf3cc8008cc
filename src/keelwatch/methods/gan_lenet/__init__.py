"""The submersible paper: feature selection, augmentation by DCGAN refiners, and LeNet-5.

Only training needs PyTorch. A fitted model is checked with NumPy alone.
"""

from keelwatch.methods.base import Fitted, Training
from keelwatch.methods.gan_lenet.detector import restore
from keelwatch.support.extras import require

__all__ = ["fit", "require_torch", "restore"]


def require_torch() -> None:
    """Say how to install PyTorch if it is missing. Call this before importing a stage that trains."""
    require("torch", extra="deep", purpose="Training the gan-lenet method")


def fit(training: Training) -> Fitted:
    """Run every stage."""
    require_torch()
    from keelwatch.methods.gan_lenet.training import train

    return train(training)
