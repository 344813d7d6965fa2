NEWER_NATS := $(CURDIR)/.tools/nats

.PHONY: chaos

chaos: install system
	@make/fetch-newer-nats.sh "$(NEWER_NATS)"
	PATH="$(NEWER_NATS):$$PATH" $(BIN)/pytest -q -s -m chaos tests/chaos $(ARGS)
