PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
REFERENCE := $(VENV)-reference

.PHONY: serve test test-slow check format bench reference constraints clean

serve: $(VENV)/.installed  ## Run the server. Pass flags as ARGS="--port 9000".
	$(BIN)/wordspan serve $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest $(ARGS)

test-slow: $(VENV)/.dev $(VENV)/.validators $(VENV)-agents/.installed
	$(BIN)/pytest -m slow $(ARGS)

check: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: $(VENV)/.dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

bench: $(REFERENCE)/.installed  ## Time whole requests against peers, and against the machine's limit.
	$(REFERENCE)/bin/python benchmarks/speed.py $(ARGS)

reference: $(REFERENCE)/.installed  ## Regenerate the outputs that tests compare against.
	$(REFERENCE)/bin/python scripts/make_reference.py

constraints:  ## Pin the newest versions that resolve. Run the tests before committing them.
	rm -rf $(VENV)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --editable '.[coreml]' --group dev
	{ echo '# The versions that the tests ran on. `make constraints` rewrites this file.'; \
	  $(BIN)/pip list --format freeze --exclude wordspan --exclude setuptools; } > constraints.txt

clean:
	rm -rf $(VENV) $(REFERENCE) $(VENV)-agents

# $(call install,environment,what). Dependency groups need a newer pip than Python 3.11 brings.
define install
	test -x $(1)/bin/pip || $(PYTHON) -m venv $(1)
	$(1)/bin/python -m pip install --quiet --constraint constraints.txt pip
	$(1)/bin/python -m pip install --quiet --constraint constraints.txt $(2)
	touch $@
endef

$(VENV)/.installed: pyproject.toml constraints.txt
	$(call install,$(VENV),--editable .)

$(VENV)/.dev: $(VENV)/.installed
	$(call install,$(VENV),--editable '.[coreml]' --group dev)

# Those of deploy/ that neither pip nor Debian has. Without its installer, a validator's test skips.
$(VENV)/.validators: $(VENV)/.dev
	-micromamba create --quiet --yes --prefix $(abspath $(VENV))/validators --channel conda-forge \
	  kustomize docker-compose
	-npm install --silent --global --prefix $(VENV)/validators dockerfile-utils@0.16
	touch $@

# Apart, since they pin other versions of our own dependencies.
$(VENV)-agents/.installed:
	$(PYTHON) -m venv $(VENV)-agents
	$(VENV)-agents/bin/pip install --quiet livekit-plugins-openai 'pipecat-ai[openai]'
	touch $@

$(REFERENCE)/.installed: pyproject.toml constraints.txt
	$(call install,$(REFERENCE),--editable . --group reference)
