# make test-model URL=http://localhost:11434/v1 NAME=granite-4.0-350m
.PHONY: test-model

test-model: install system
	@test -n '$(URL)' || { echo "Give an OpenAI-style endpoint: make test-model URL=... [NAME=...] [JUDGE=fit]"; exit 2; }
	TEST_MODEL_URL='$(URL)' TEST_MODEL_NAME='$(or $(NAME),granite-4.0-350m)' TEST_MODEL_JUDGE='$(or $(JUDGE),unfit)' \
		$(BIN)/pytest -q -m model tests/real_model $(ARGS)
