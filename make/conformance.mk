# The official MCP conformance suite. It crashes on Debian's Node, so it gets a Node of its own.
# To run it by hand, put .tools/conformance/bin first on PATH and call `conformance`.
CONFORMANCE := $(CURDIR)/.tools/conformance

.PHONY: test-conformance

test-conformance: tools .tools/conformance/.installed
	$(BIN)/pytest -q -m conformance tests/conformance $(ARGS)

.tools/conformance/.installed: make/npm-conformance.txt
	@command -v micromamba >/dev/null || { echo "Install micromamba: it fetches Node 24 from conda-forge."; exit 2; }
	micromamba create -qy -p $(CONFORMANCE) -c conda-forge nodejs=24
	PATH="$(CONFORMANCE)/bin:$$PATH" npm install --silent --global --ignore-scripts --prefix $(CONFORMANCE) $$(cat $<)
	touch $@
