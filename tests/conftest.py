import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("devices", "oracle", "programs", "twins")

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")
