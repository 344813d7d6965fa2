# The pages that are written from the code.
.PHONY: docs

docs: install
	PYTHONPATH=tests $(BIN)/python -m support.findings_page
	PYTHONPATH=tests $(BIN)/python -m support.cli_page
