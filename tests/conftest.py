import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("devices", "onnx_graphs", "oracle", "programs", "routes", "twins")

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


@pytest.fixture
def _without_matrix_units():
    """For tests of Winograd's algorithm, which AMX may displace."""
    import heddle

    heddle.set_arithmetic("float32")
    yield
    heddle.set_arithmetic("auto")


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail GPU tests that would skip")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A GPU test that skips has the word GPU in its reason."""
    report = yield
    if report.skipped and item.config.getoption("--require-gpu") and "GPU" in str(call.excinfo):
        report.outcome = "failed"
        report.longrepr = f"--require-gpu allows no skip: {call.excinfo.value}"
    return report
