# `make bench ARGS="check help"` runs only those rows. The peers' own `ghostlab` command must not replace ours.
.PHONY: bench

bench: tools .tools/peers/ghostlab/.installed .tools/peers/inspect/.installed
	$(BIN)/python tests/benchmarks/speed.py $(ARGS)

PEER_ghostlab := ghostlab==0.4.0
PEER_inspect := inspect-ai==0.3.298

.tools/peers/%/.installed: make/bench.mk | $(BIN)/uv
	$(PYTHON) -m venv --without-pip $(@D)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(@D) $(PEER_$*)
	touch $@
