# The sandbox contract and the slower tests on Podman, with images made of this machine's programs and no registry.
.PHONY: test-containers

test-containers: install system
	@make/install-system-packages.sh docker:docker.io
	$(BIN)/pytest -q -m containers $(ARGS)
