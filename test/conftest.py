import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("VISTARS_DATA"):
        pytest.skip("set VISTARS_DATA to the folder of public recordings")
    return Path(os.environ["VISTARS_DATA"])
