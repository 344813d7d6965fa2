# `make test-cluster` starts a throwaway single-node cluster, which needs root, Debian and micromamba.
# `make test-cluster CLUSTER=path/to/kubeconfig` uses that cluster instead, in namespaces that the tests make and delete.
CLUSTER_TOOLS := .tools/cluster
CLUSTER_TESTS = $(BIN)/pytest -q -m cluster $(ARGS)
CLUSTER_IMAGES += $(CLUSTER_TOOLS)/sandbox.tar
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: test-cluster cluster-tools

ifdef CLUSTER
test-cluster: install
	KUBECONFIG=$(abspath $(CLUSTER)) $(CLUSTER_TESTS)
else
test-cluster: cluster-tools
	$(SUDO) $(BIN)/python tests/cluster/node --tools $(CLUSTER_TOOLS)/programs $(addprefix --image ,$(CLUSTER_IMAGES)) -- \
	  env TEST_SANDBOX_IMAGE=localhost/sandbox:test $(CLUSTER_TESTS)
endif

cluster-tools: install $(CLUSTER_TOOLS)/programs/.installed $(CLUSTER_TOOLS)/sandbox.tar
	@make/install-system-packages.sh containerd:containerd runc:runc catatonit:catatonit iptables:iptables ip:iproute2 \
	  conntrack:conntrack openssl:openssl /usr/lib/cni/bridge:containernetworking-plugins

$(CLUSTER_TOOLS)/programs/.installed:
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --override-channels --channel conda-forge \
	  kubernetes-server=1.34 kubernetes-client=1.34 kubernetes-helm=4 etcd coredns
	touch $@

# Debian with Python, made without a registry.
$(CLUSTER_TOOLS)/rootfs.tar:
	@make/install-system-packages.sh mmdebstrap:mmdebstrap
	mkdir -p $(@D)
	$(SUDO) mmdebstrap --quiet --variant=essential --include=python3,python3-venv,ca-certificates,libstdc++6 --format=tar bookworm $@.part
	mv $@.part $@

$(CLUSTER_TOOLS)/sandbox.tar: $(CLUSTER_TOOLS)/rootfs.tar | install
	$(BIN)/python tests/cluster/node/images.py $< localhost/sandbox:test $@
