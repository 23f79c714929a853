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


@pytest.fixture(params=["cpu", "opencl", "cuda"])
def cpu_or_device(request):
    with opened(request.param) as scheme:
        yield scheme


# OpenCL compiles a kernel for each operation. So of these tests' cases it gets one in so many, or for 0 none,
# unless OMNIFFT_TEST_FULL is set.
THINNED = {
    "test_each_function": 12,
    "test_a_function_stays_on_the_device": 4,
    "test_a_function_fuses": 4,
    "test_a_function_has_scipys_parameters_and_results": 3,
    "test_each_transform_writes_to_out_and_has_a_plan": 5,
    "test_a_bank_finds_a_chirp": 0,
}


def pytest_collection_modifyitems(config, items):
    if os.environ.get("OMNIFFT_TEST_FULL"):
        return
    for name, share in THINNED.items():
        compiled = [item for item in items if item.name.startswith(f"{name}[opencl")]
        left_out = [item for number, item in enumerate(compiled) if not share or number % share]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]
