"""The manual's Python runs. OMNIFFT_TEST_MANUAL names another checkout to take it from."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


def test_the_manuals_examples_run() -> None:
    manual = Path(os.environ.get("OMNIFFT_TEST_MANUAL", Path(__file__).parent / "../../..")) / "docs"
    if not manual.exists():
        pytest.skip("NOT TESTED: it needs the manual")
    # Those that need a GPU or PyCBC are marked `py`.
    pages = "".join(page.read_text() for page in manual.glob("*.md"))
    examples = re.findall(r"```python\n(.*?)```", pages, re.DOTALL)
    assert examples
    for example in examples:
        subprocess.run([sys.executable, "-c", example], check=True)
