import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def datasets():
    folder = os.environ.get("SINKTRACE_DATASETS")
    if not folder:
        pytest.skip("SINKTRACE_DATASETS does not name the folder of public data sets")
    return Path(folder).resolve()
