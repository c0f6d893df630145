import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import orrery


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def gpu():
    if not orrery.default_context().gpus:
        pytest.skip("there is no GPU")


@pytest.fixture
def python(tmp_path):
    """Runs a program in an interpreter of its own."""

    def run(program, status=0):
        (tmp_path / "program.py").write_text(textwrap.dedent(program))
        command = [sys.executable, tmp_path / "program.py"]
        limit = float(os.environ.get("TEST_SECONDS", "600"))
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=limit)
        assert ended.returncode == status, ended.stdout + ended.stderr
        return ended

    return run
