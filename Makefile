VENV ?= .venv
BIN := $(VENV)/bin
REFERENCE := $(VENV)-reference
# Each process has its own servers and models. PARALLEL= runs one, which `-s` needs.
PARALLEL ?= --numprocesses 2 --dist loadfile
# An install compiles them.
KERNELS := $(wildcard $(addprefix app/wordspan/backends/native/,library.py kernels/*.[ch]))

.PHONY: serve test test-slow check format bench reference constraints clean

serve: $(VENV)/.installed  ## Run the server. Pass flags as ARGS="--port 9000".
	$(BIN)/wordspan serve $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest $(PARALLEL) $(ARGS)

test-slow: $(VENV)/.dev $(VENV)/.validators $(VENV)-agents/.installed
	$(BIN)/pytest -m slow $(PARALLEL) $(ARGS)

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
	$(call create,$(VENV))
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --editable '.[coreml]' --group dev
	{ echo '# The versions that the tests ran on. `make constraints` rewrites this file.'; \
	  $(BIN)/pip list --format freeze --exclude wordspan --exclude setuptools; } > constraints.txt

clean:
	rm -rf $(VENV) $(REFERENCE) $(VENV)-agents

# Homebrew's python3 is too new and Apple's too old, so one is looked for. PYTHON=... names it.
find_python = $(shell sh scripts/find_python.sh $(1))
NO_PYTHON = Wordspan needs Python 3.11, 3.12 or 3.13 with venv, and $(if $(PYTHON),$(PYTHON) is \
  not one,found none). Install one (brew install python@3.13; apt install python3-venv), or uv
suitable_python = $(or $(call find_python,$(if $(PYTHON),"$(PYTHON)")),$(error $(NO_PYTHON)))

# $(call create,environment). One that an unsuitable Python made, or that lacks pip, is replaced.
is_usable = $(and $(wildcard $(1)/bin/pip),$(call find_python,$(1)/bin/python))
create = "$(suitable_python)" -m venv $(if $(wildcard $(1)/pyvenv.cfg),--clear) $(1)

# $(call install,environment,what). Dependency groups need a newer pip than Python 3.11 brings.
define install
	$(if $(call is_usable,$(1)),,$(call create,$(1)))
	$(1)/bin/python -m pip install --quiet --constraint constraints.txt pip
	$(1)/bin/python -m pip install --quiet --constraint constraints.txt $(2)
	touch $@
endef

$(VENV)/.installed: pyproject.toml constraints.txt $(KERNELS)
	$(call install,$(VENV),--editable .)

$(VENV)/.dev: $(VENV)/.installed
	$(call install,$(VENV),--editable '.[coreml]' --group dev)

# Postgres, Firefox, and the validators of deploy/. Without its installer, a program's test skips.
$(VENV)/.validators: $(VENV)/.dev
	-micromamba create --quiet --yes --prefix $(abspath $(VENV))/validators --channel conda-forge \
	  kustomize docker-compose postgresql firefox geckodriver
	-npm install --silent --global --prefix $(VENV)/validators dockerfile-utils@0.16
	touch $@

# Apart, since they pin other versions of our own dependencies.
$(VENV)-agents/.installed:
	$(call create,$(VENV)-agents)
	$(VENV)-agents/bin/pip install --quiet livekit-plugins-openai 'pipecat-ai[openai]'
	touch $@

$(REFERENCE)/.installed: pyproject.toml constraints.txt $(KERNELS)
	$(call install,$(REFERENCE),--editable . --group reference)
