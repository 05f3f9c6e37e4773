# `make demo` and `make test` install the tools that they need, on Debian and Ubuntu.
VENV := $(CURDIR)/target/venv/bin
NPM := $(CURDIR)/target/npm/node_modules/.bin
NEWER := $(CURDIR)/target/newer-tools
BOOGIE := $(CURDIR)/target/newer-boogie
# Each build with the newer C++ compiler is slow, so the longest tests are left out. `NEWER_TESTS=` runs them all.
NEWER_TESTS := baseline:: cocotb::the_results diagnose:: firefly::with_unix once:: proofs:: verdicts:: cheats:: \
	lint_and_synthesis tasks::a_folder reward::a_design --skip the_demo --skip runtime_is_cached --skip guarded_connections \
	--skip generated_expressions --skip nothing_is_inferred --skip proofs::view:: --skip proofs::weakened:: \
	--skip every_claim_about --skip interfaces_and_structures_are_seen
RELEASE := $(CURDIR)/target/release/bitmoth
WITH_SLANG := PATH="$$PATH:$(VENV)" YOWASP_CACHE_DIR=$(CURDIR)/target/venv/yowasp

.PHONY: demo test test-more tools packages lint fuzz bench screenshot release openenv

demo:
	@scripts/install-tools demo
	cargo build --release --locked
	$(WITH_SLANG) $(RELEASE) demo

test:
	@scripts/install-tools test
	cargo test --locked

# The tests that rest on what the tools print and do, with conda-forge's newer Icarus, Verilator, Yosys and Boogie.
# The reports meet a browser and their published schemas.
# If BOOGIE_TESTS names a folder of Boogie's own language tests, they are read and mutated too.
# The tests on a private Slurm need root. The wheel comes last, since its build replaces the program under test.
test-more: $(NEWER)/bin/yosys $(BOOGIE)/bin/boogie
	@scripts/install-tools test-more
	cargo test --locked --test cli -- faults:: reports:: --ignored
	PATH="$(NEWER)/bin:$$PATH" cargo test --locked --test cli -- $(NEWER_TESTS)
	PATH="$(BOOGIE)/bin:$$PATH" CONDA_PREFIX=$(BOOGIE) DOTNET_ROOT=$(BOOGIE)/lib/dotnet cargo test --locked --test cli -- \
		boogie::verifying:: behind_more_failures hangs_on_the_seed only_where_that_is_sound $(if $(BOOGIE_TESTS),boogie::corpus:: --include-ignored)
	scripts/with-slurm cargo test --locked --offline --test cli -- slurm:: --ignored --test-threads 1
	cargo test --locked --test cli -- installing:: --ignored

# All that `lint`, `test` and `test-more` would install, ahead of time.
tools: packages $(NEWER)/bin/yosys $(BOOGIE)/bin/boogie

packages:
	@scripts/install-tools test-more && scripts/install-tools lint

# One micromamba at a time.
$(BOOGIE)/bin/boogie: | $(NEWER)/bin/yosys
	micromamba create -q -y -p $(BOOGIE) -c conda-forge boogie=3.5.8

$(NEWER)/bin/yosys:
	micromamba create -q -y -p $(NEWER) -c conda-forge iverilog verilator yosys

# The image is built from that folder alone, so the source goes there.
openenv:
	git archive --output assets/openenv/bitmoth.tar.gz HEAD

lint:
	@scripts/install-tools lint
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	shellcheck scripts/install-tools scripts/with-slurm .ci/run assets/compile.sh
	$(NPM)/biome ci --error-on-warnings --indent-style=space --line-width=120 assets/report assets/web
	$(NPM)/tsc --noEmit --strict --allowJs --checkJs --target es2022 --moduleDetection force assets/report/report.js assets/web/play.js
	$(VENV)/ruff check scripts tests assets
	$(VENV)/ruff format --check scripts tests assets
	$(VENV)/mypy scripts assets/cases
	MYPYPATH=assets/openenv $(VENV)/mypy --explicit-package-bases assets/openenv/chipforge assets/openenv/example_agent.py

# The parsers' fuzz tests, for longer and with a new seed. A failure prints its input.
fuzz:
	FUZZ_CASES=$${FUZZ_CASES:-20000} FUZZ_SEED=$${FUZZ_SEED:-$$(date +%s)} cargo test --locked --bin bitmoth fuzzed_

# BENCH names some of them, as in `make bench BENCH="mutate workbench"`.
bench: release
	@scripts/install-tools bench
	$(WITH_SLANG) $(VENV)/python -m scripts.bench $(BENCH)

screenshot: release
	@scripts/install-tools test
	$(VENV)/python -m scripts.screenshot docs/workbench.svg

release:
	cargo build --release --locked
