import pytest


@pytest.fixture(autouse=True)
def _application(qapp):
    """Let pytest-qt make the process's one application, before an export makes its own."""
