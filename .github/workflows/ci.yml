# This workflow has not run yet.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # The real data is not in the repository, so its tests are listed as not tested.
      - run: scripts/test
        env:
          OMNIFFT_REQUIRE: cpu,fftw,mkl,opencl,pocl,oclgrind,nvrtc,mpi,python

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: cargo clippy --locked -p omnifft-cli -- -D warnings
      - run: cargo run --locked -p omnifft-portable
      - run: cargo run --locked -p omnifft-cli -- verify --depth sparse --scheme cpu
      - run: cargo test --locked -p omnifft-cli
      - run: python -m pip install ./crates/omnifft-python pytest hypothesis scipy
      - run: python -m pytest crates/omnifft-python/tests/test_fft.py crates/omnifft-python/tests/test_fuse.py
