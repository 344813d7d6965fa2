# Each target installs what it needs: Python packages into .venv, test servers into .tools, programs with apt.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH):/usr/sbin

.PHONY: install system tools demo test lint format protos requirements types-linux types-darwin types-win32

test: tools
	$(BIN)/pytest -q -n 4 --dist loadfile $(ARGS)

demo: install system .tools/servers/.installed
	$(BIN)/python docs/examples/demo/demo.py --server .tools/servers/bin/mcp-server-time $(if $(MODEL),--model '$(MODEL)')

lint: install .tools/node/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(MAKE) --no-print-directory -j2 types-linux types-darwin types-win32
	$(BIN)/lint-imports --no-cache
	make/check-protos.sh

# What the other systems never load. All else must hold on each of them.
NOT_ON_darwin := guest/(container|enter_bwrap|fork_server|host_sockets|kernel|leave_root|namespace|upstream)|bubblewrap/
NOT_ON_win32 := $(NOT_ON_darwin)|guest/(unix|secure_exec)|backends/forks|jobs/unix_processes

types-linux: install
	$(BIN)/mypy

types-darwin types-win32: types-%: install
	$(BIN)/mypy --platform $* --cache-dir .mypy_cache/$* --follow-imports silent --exclude '$(NOT_ON_$*)'

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

protos:
	make/generate-protos.sh libs/wire

requirements: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --all-extras --no-header --no-annotate pyproject.toml -o requirements.txt

install: .venv/.installed

tools: install system .tools/servers/.installed .tools/node/.installed .tools/grpcurl

system:
	@make/install-system-packages.sh nats-server:nats-server bwrap:bubblewrap git:git $(if $(filter demo,$(MAKECMDGOALS)),,$(TEST_PROGRAMS))

TEST_PROGRAMS := chromium:chromium npm:npm openssl:openssl prometheus:prometheus pg_lsclusters:postgresql \
  runc:runc podman:podman

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.installed: pyproject.toml requirements.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv -r requirements.txt
	$(BIN)/uv pip install --quiet --python .venv --no-deps --editable .
	touch $@

.tools/servers/.installed: tests/servers/python.txt | $(BIN)/uv
	$(PYTHON) -m venv --without-pip .tools/servers
	$(BIN)/uv pip install --quiet --compile-bytecode --python .tools/servers -r $<
	touch $@

.tools/node/.installed: make/npm-lint.txt $(wildcard tests/servers/npm-*.txt) | system
	npm install --silent --no-package-lock --save-exact --prefix .tools/node $$(cat $^)
	touch $@

# Debian has no grpcurl. Without it, the test of the examples in docs/reference/grpc.md is skipped.
.tools/grpcurl:
	@command -v grpcurl >/dev/null || ! command -v micromamba >/dev/null || micromamba create -qy -p $(CURDIR)/$@ -c conda-forge grpcurl

include $(wildcard make/*.mk)
