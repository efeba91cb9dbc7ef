import os
import subprocess
import sys
from pathlib import Path


def test_every_kernel_keeps_within_its_bounds():
    """With an empty cache this takes about a minute."""
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("bounds_checked.py")],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
