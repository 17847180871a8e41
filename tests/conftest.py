import pytest
from clips import SAMPLE
from hypothesis import settings

import headcam

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample_result():
    return headcam.analyze(SAMPLE)
