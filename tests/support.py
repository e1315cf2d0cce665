"""What tests of every part share: the samples, the optional corpus, and real MLIR as the oracle."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "samples"
CASES = ROOT / "tests" / "cases"
CORPUS = Path(os.environ["IRVIZ_CORPUS"]).resolve() if os.environ.get("IRVIZ_CORPUS") else None
BIN = Path(sys.executable).parent

needs_corpus = pytest.mark.skipif(CORPUS is None, reason="no corpus: run `make test CORPUS=folder`")


def corpus_files(pattern="*.mlir"):
    """Paths relative to the corpus, to parametrize a test with; none without a corpus."""
    return sorted(str(path.relative_to(CORPUS)) for path in CORPUS.rglob(pattern)) if CORPUS else []


def iree_opt(text, *flags):
    """What the wheel's own `iree-opt` prints, or None if it fails."""
    command = [BIN / "iree-opt", "--allow-unregistered-dialect", *flags]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=300)
    return done.stdout if done.returncode == 0 else None


def irviz(*arguments, stdin=None, **options):
    """Run the real command line in a process of its own."""
    command = [sys.executable, "-m", "irviz", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300, **options)
