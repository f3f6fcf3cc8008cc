"""Cross-validation by mission on a user's own logs, beside general outlier detectors."""

from keelwatch.evaluation.comparison import Evaluation, Performance
from keelwatch.evaluation.intervals import Estimate
from keelwatch.evaluation.validation import evaluate

__all__ = ["Estimate", "Evaluation", "Performance", "evaluate"]
