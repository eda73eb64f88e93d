import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SYNCTUNE_REAL_DATA"):
        pytest.skip("SYNCTUNE_REAL_DATA does not name the folder of public data files")
    return Path(os.environ["SYNCTUNE_REAL_DATA"])
