import pytest

pytest.importorskip("torch", reason="training gan-lenet needs the extra `deep`")
