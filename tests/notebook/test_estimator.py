"""The scikit-learn estimator, as scikit-learn's own tools use it."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_outlier_detector
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from keelwatch.estimator import FaultDetector
from keelwatch.simulate import boat, inject


@pytest.fixture(scope="module")
def healthy():
    return pd.concat(boat(seed=seed, duration=120).to_pandas().assign(mission=seed) for seed in range(6))


@pytest.fixture(scope="module")
def faulty():
    return inject(boat(seed=102, duration=120), "surge", "bias", size=1.5, start=60).to_pandas()


@pytest.fixture(scope="module")
def detector(healthy):
    return FaultDetector().fit(healthy)


def test_rows_get_the_alarms_of_the_model(detector, faulty):
    marked, scores = detector.predict(faulty), detector.score_samples(faulty)
    timeline = detector.model_.check(faulty).timeline
    np.testing.assert_array_equal(marked == -1, timeline.alarm)
    np.testing.assert_array_equal(scores[marked == 1], -np.nan_to_num(timeline.score[~timeline.alarm]))
    assert set(marked[faulty["time"] < 60]) == {1}
    assert scores[-1] < -1 < scores[0]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(detector)).score_samples(faulty), scores)


def test_each_row_keeps_its_score_among_other_missions(detector, faulty):
    other = boat(seed=103, duration=120).to_pandas()
    both = pd.concat([faulty.assign(mission="a"), other.assign(mission="b")]).sort_values("time", kind="stable")
    scores = detector.score_samples(both)
    np.testing.assert_array_equal(scores[both["mission"] == "a"], detector.score_samples(faulty))
    np.testing.assert_array_equal(scores[both["mission"] == "b"], detector.score_samples(other))


def test_a_clone_has_the_parameters_and_no_model(detector, faulty):
    copy = clone(detector).set_params(commands=["throttle_*"], false_alarms_per_mission=0.1)
    assert is_outlier_detector(copy) and clone(copy).get_params() == copy.get_params()
    with pytest.raises(NotFittedError):
        copy.predict(faulty)


@pytest.mark.parametrize("rate", [10, None])
def test_it_ends_a_pipeline_of_arrays(healthy, faulty, rate):
    pipeline = make_pipeline(StandardScaler(), FaultDetector(rate=rate, commands=["column_1", "column_2"]))
    columns = [name for name in faulty if name != "time"]
    assert columns[:2] == ["throttle_left", "throttle_right"]
    pipeline.fit(healthy[columns], faultdetector__groups=healthy["mission"])
    assert len(pipeline[-1].model_.summary.calibration.missions) == 6
    marked = pipeline.predict(faulty[columns])
    assert set(marked[:600]) == {1} and -1 in marked[600:]
    scaled = {f"column_{n}": values for n, values in enumerate(pipeline[0].transform(faulty[columns]).T, 1)}
    np.testing.assert_array_equal(marked == -1, pipeline[-1].model_.check(scaled).timeline.alarm)
    with pytest.raises(ValueError, match="has 3 features"):
        pipeline[-1].predict(np.zeros((50, 3)))


def test_what_could_not_be_judged_does_not_pass_in_silence(detector, faulty):
    with pytest.warns(UserWarning, match="cannot call the frame healthy"):
        detector.predict(faulty[["time", "throttle_left"]])


def test_nothing_else_imports_scikit_learn_or_pandas():
    code = "import sys; from keelwatch import check, fit; sys.exit(bool({'sklearn', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
