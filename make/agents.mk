# The agent CLIs take 1.3 GB, so `make test` leaves them out.
.PHONY: test-agents

test-agents: tools .tools/agents/.installed
	@make/install-system-packages.sh rg:ripgrep
	$(BIN)/pytest -q -m agents tests/agents $(ARGS)

.tools/agents/.installed: make/npm-agents.txt | system
	npm install --silent --no-package-lock --save-exact --prefix .tools/agents $$(cat $<)
	touch $@
