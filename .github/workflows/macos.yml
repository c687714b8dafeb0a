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
        run: .venv/bin/wordspan verify "$MODEL" --runtime coreml --compute-units cpuOnly --report
      - name: Serve the real model
        run: make test-slow ARGS="tests/backends/test_on_mac.py -k $MODEL"

  first-start:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Apple's Python alone gets one line
        run: |
          if PATH=/usr/bin:/bin make serve 2> message; then exit 1; fi
          grep "brew install" message
          test ! -e .venv
      - name: Following that line gives a server
        run: |
          brew install python@3.13
          PATH="/usr/bin:/bin:/usr/sbin:$(brew --prefix)/bin" make serve &
          curl --fail --silent --retry 240 --retry-delay 10 --retry-all-errors localhost:8000/ready
          curl --fail -F file=@app/wordspan/assets/sample.wav localhost:8000/transcribe
