# Adds what this version writes to tests/released, and moves on the API that `make lint` holds the protos to.
.PHONY: freeze

freeze: install .tools/node/.installed
	PYTHONPATH=tests $(BIN)/python tests/released/freeze.py
	PYTHONPATH=tests $(BIN)/python tests/released/freeze_lab.py
	.tools/node/node_modules/.bin/buf build protos --exclude-source-info --output tests/released/protos.binpb
