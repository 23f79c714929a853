"""Each test runs on every scheme that it can use. OMNIFFT_REQUIRE lists those that must not be missing."""

import os

import omnifft
import pytest


def opened(text):
    try:
        return omnifft.scheme(text)
    except omnifft.UnavailableError as error:
        if text in os.environ.get("OMNIFFT_REQUIRE", "").split(","):
            raise
        pytest.skip(f"NOT TESTED: {error}")


@pytest.fixture(params=["cpu", "fftw", "mkl", "opencl", "cuda"])
def scheme(request):
    with opened(request.param) as scheme:
        yield scheme


@pytest.fixture(params=["opencl", "cuda"])
def device(request):
    with opened(request.param) as scheme:
        yield scheme


def pytest_collection_modifyitems(config, items):
    """OpenCL compiles a kernel for each math function, so it gets only some unless OMNIFFT_TEST_FULL is set."""
    if os.environ.get("OMNIFFT_TEST_FULL"):
        return
    compiled = [item for item in items if item.name.startswith("test_each_function[opencl-")]
    left_out = [item for number, item in enumerate(compiled) if number % 12]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]
