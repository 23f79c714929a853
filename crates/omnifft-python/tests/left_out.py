"""What is left out of other projects' tests."""

import re

import pytest


def leave_out(config, items, reasons):
    """`reasons` has, for each reason, patterns that a test's class, name and parameters may start with."""
    for reason, patterns in reasons.items():
        matches = [item for item in items if re.match("|".join(patterns), item.nodeid.partition("::")[2])]
        config.get_terminal_writer().line(f"Left out for {reason}: {len(matches)}")
        config.hook.pytest_deselected(items=matches)
        items[:] = [item for item in items if item not in matches]


def ignore_wording():
    """Makes `pytest.raises` and `pytest.warns` look only at the class."""
    for name in "raises", "warns":
        check = getattr(pytest, name)
        setattr(pytest, name, lambda *args, check=check, match=None, **options: check(*args, **options))
