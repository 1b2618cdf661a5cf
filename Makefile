# Aliases for packaging/dev.py, which also works where there is no make. Example: make test ARGS="-k profile"
PYTHON ?= python3
COMMANDS := run test lint build package bench pictures setup

.PHONY: $(COMMANDS)
$(COMMANDS):
	@$(PYTHON) packaging/dev.py $@ $(ARGS)
