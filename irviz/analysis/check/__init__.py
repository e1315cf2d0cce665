"""Which step changed the numbers: running the IR before and after each step on the same inputs."""

from irviz.analysis.check.one_function import RUN_SECONDS
from irviz.analysis.check.report import CheckReport, evidence, finding, headline, summary
from irviz.analysis.check.steps import check

__all__ = ["RUN_SECONDS", "CheckReport", "check", "evidence", "finding", "headline", "summary"]
