"""The settings of naming faults. A model stores its own."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class DiagnosisSettings:
    """`benchmarks/diagnosis_settings.py` switches these off in turn, and shows what is lost."""

    # The size of the work
    longest_window: int = 64
    """Rows in a window, at most: 6.4 s at 10 Hz, which is as long as a hull takes to answer a command."""
    training_windows: int = 300
    """Windows that train one classifier, over all classes. A kernel's cost grows with their square."""
    selected_features: int = 200
    """Features that each member of the ensemble keeps. Keeping all is no more accurate, and is slower."""
    folds: int = 5
    """Folds of every cross-validation, as is usual."""

    # The classifier
    weight_power: float = 4.0
    """A feature's weight is its relevance to this power, so that a few good features outweigh hundreds of weak ones."""
    redundancy_power: int = 8
    """Two features count as copies by their correlation to this even power: by half at 0.92."""
    kernel_ridge: float = 0.1
    """The ridge penalty. Its value matters little, but without it repeated windows make the kernel singular."""
    examples_per_direction: int = 8
    """One nuisance direction is removed for each so many examples. From fewer, the direction is mostly noise."""
    fault_share: float = 0.5
    """A direction that holds more than this share of a fault's effect is no nuisance."""
    healthy_quantile: float = 0.2
    """This share of held-out healthy recordings may lose to a fault whose examples are scarce."""

    # Unknown faults
    known_share: float = 0.875
    """This share of held-out known cases lies within the limit on the pattern. New known cases do a little better,
    since the final classifier has more examples."""
    least_pattern_limit: float = 3.0
    """Three deviations from a class are no sign of a new fault, however closely the held-out cases lay."""
    gross_factor: float = 2.0
    """A misfit is gross at this many times the worst held-out case's."""
    angle_margin: float = 10.0
    """Degrees beyond the widest held-out case's angle. With none, one known case in n + 1 would be refused."""
    least_angle_limit: float = 60.0
    """Degrees. Within this angle of the examples' direction, at least half of a case's departure lies along it."""
    largest_z: float = 6.0
    """Z-scores are clipped here, so that one wild feature cannot make a case unknown."""
    size_variation: float = 0.6
    """With one example, a fault's effect may differ from it by this share. More examples show the spread themselves."""
    prior_variance: float = 0.3
    """Counts as one more observation of each feature's variance. With one window a class there is no other."""

    # Alarms
    averaged_windows: int = 3
    """One window that looks like a fault is not enough to alarm."""
    release_margin: float = 0.25
    """The average may exceed the latest window's score by no more than this, so that an alarm ends with its fault."""
    lowest_threshold: float = 0.7
    """A fault must lead health clearly to alarm (0.5 is a tie), however quiet the held-out missions were."""

    # Severity
    severity_ridge: float = 0.2
    """The ridge penalty, on features whose weights sum to 1."""
    clear_effect: float = 3.0
    """A feature that the fault moves by this many healthy deviations gets half its weight. With three examples, many
    features follow the severity by chance, but the fault does not move those."""
    most_rescaling: float = 2.0
    """The most by which the slope is steepened to undo regression dilution."""
