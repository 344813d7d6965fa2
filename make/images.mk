# The images that the chart's tests install, built with no registry. Each is rebuilt when its sources change.
CLUSTER_IMAGES += $(addprefix $(CLUSTER_TOOLS)/,platform.tar nats.tar time-server.tar)
BUILD_IMAGE = $(SUDO) make/build-image.sh $(CLUSTER_TOOLS)

cluster-tools: $(CLUSTER_IMAGES)

$(CLUSTER_TOOLS)/wheels/.made: requirements.txt tests/servers/python.txt | install
	@make/install-system-packages.sh buildah:buildah
	$(BIN)/pip wheel --quiet --wheel-dir $(@D) --constraint requirements.txt '.[apps,kubernetes,openshell,postgres]' hatchling
	$(BIN)/pip wheel --quiet --wheel-dir $(@D) --constraint tests/servers/python.txt mcp-server-time
	touch $@

$(CLUSTER_TOOLS)/platform.tar: deploy/Containerfile $(CLUSTER_TOOLS)/sandbox.tar $(CLUSTER_TOOLS)/wheels/.made \
  $(shell find libs services -type f -not -name '*.pyc')
	$(BUILD_IMAGE) platform $< .

$(CLUSTER_TOOLS)/time-server.tar: docs/examples/cluster/image/Containerfile $(CLUSTER_TOOLS)/sandbox.tar $(CLUSTER_TOOLS)/wheels/.made
	$(BUILD_IMAGE) time-server $< $(<D)

$(CLUSTER_TOOLS)/nats.tar: tests/cluster/nats.Containerfile $(CLUSTER_TOOLS)/sandbox.tar $(CLUSTER_TOOLS)/wheels/.made | system
	mkdir -p $(@D)/nats
	cp "$$(command -v nats-server)" $(@D)/nats/
	$(BUILD_IMAGE) nats $< $(@D)/nats
