# Builds a wheel and an archive for each processor, tries the wheel, and keeps them as the run's artifacts.
# It publishes nothing.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, processor: x86_64}
          - {runner: ubuntu-24.04-arm, processor: aarch64}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The old C library of this image lets the program run on RHEL 8, which many EDA farms have.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.processor }}
          manylinux: "2_28"
          args: --release --locked --out dist
      - name: Run the demo from the wheel
        run: |
          sudo apt-get update && sudo apt-get install -y iverilog strace
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --no-index dist/*.whl
          "$RUNNER_TEMP/venv/bin/bitmoth" demo "$RUNNER_TEMP/demo"
      - name: Pack the archive
        env:
          NAME: bitmoth-${{ matrix.processor }}-linux
        run: |
          mkdir -p "$RUNNER_TEMP/$NAME" archive
          cp -r "$RUNNER_TEMP/venv/bin/bitmoth" LICENSE README.md docs "$RUNNER_TEMP/$NAME"
          "$RUNNER_TEMP/venv/bin/bitmoth" man "$RUNNER_TEMP/$NAME/man"
          tar -C "$RUNNER_TEMP" -czf "archive/$NAME.tar.gz" "$NAME"
          cp dist/*.whl archive
          cd archive && sha256sum -- *.whl *.tar.gz >"$NAME.sha256"
      - uses: actions/upload-artifact@v4
        with:
          name: bitmoth-${{ matrix.processor }}
          path: archive
