.PHONY: chaos

chaos: install system
	$(BIN)/pytest -q -s -m chaos tests/chaos $(ARGS)
