"""The manual's Python runs. OMNIFFT_TEST_MANUAL names another checkout to take it from."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


def test_the_manuals_examples_run() -> None:
    page = Path(os.environ.get("OMNIFFT_TEST_MANUAL", Path(__file__).parent / "../../..")) / "docs/python.md"
    if not page.exists():
        pytest.skip("NOT TESTED: it needs the manual")
    examples = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert examples
    for example in examples:
        subprocess.run([sys.executable, "-c", example], check=True)
