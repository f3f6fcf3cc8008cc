"""The thruster paper's method: PCA and the entropy of the vibration-current plane, with automatic diagnosis.

`steps` and `rules` hold the paper's chain as plain functions.
"""

from keelwatch.methods.pca_entropy.detector import restore
from keelwatch.methods.pca_entropy.training import fit

__all__ = ["fit", "restore"]
