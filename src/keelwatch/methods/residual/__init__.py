"""The default method: each channel judged against the commands and against the other channels."""

from keelwatch.methods.residual.detector import restore
from keelwatch.methods.residual.training import fit

__all__ = ["fit", "restore"]
