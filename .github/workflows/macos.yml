# Core ML on Apple's own compiler and kernels. The runner has no Neural Engine and no usable GPU,
# so this checks compilation, wiring and accuracy on the CPU only.
name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  coreml:
    runs-on: macos-15
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        model: [granite-5-ctc, parakeet-tdt-0-6b-v3]
    env:
      MODEL: ${{ matrix.model }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: The Core ML tests
        run: make test ARGS="tests/backends"
      - name: Verify the real model
        run: .venv/bin/wordspan verify "$MODEL" --runtime coreml --compute-units cpuOnly
      - name: Serve the real model
        run: make test-slow ARGS="tests/backends/test_on_mac.py -k $MODEL"
