import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("VEILCAM_DATA")
    if not folder:
        pytest.skip("VEILCAM_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VEILCAM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
