NEWER_NATS := $(CURDIR)/.tools/nats
CHAOS_SETTINGS = $(foreach name,CHAOS_FAULTS CHAOS_CASES CHAOS_SEED,$(if $($(name)),$(name)='$($(name))'))
# Each test makes a network namespace of its own, which takes root.
CHAOS_TESTS = $(SUDO) env PATH="$(NEWER_NATS):$$PATH" TEST_FORK_SERVERS= $(CHAOS_SETTINGS) $(BIN)/pytest -q -m chaos $(ARGS)

.PHONY: chaos chaos-faults chaos-outages

# The outages mostly wait, so they run beside the faults.
chaos: install system
	@make/install-system-packages.sh ip:iproute2 iptables:iptables
	@make/fetch-newer-nats.sh "$(NEWER_NATS)"
	@$(MAKE) --no-print-directory --jobs 2 chaos-faults $(if $(CHAOS_FAULTS),,chaos-outages)

chaos-faults:
	$(CHAOS_TESTS) -s tests/chaos/test_faults.py

chaos-outages:
	$(CHAOS_TESTS) tests/chaos --ignore tests/chaos/test_faults.py
