PYTHON ?= python3
READY := .venv/.installed
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: book test lab execute

book: $(READY)
	.venv/bin/jupyter-book build . --all -q -W -n --keep-going

test: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/pytest

lab: $(READY)
	.venv/bin/jupyter lab notebooks

# All the chapters, or one: make execute CHAPTER=4
execute: $(READY)
	.venv/bin/python -m tools.execute $(CHAPTER)

$(READY): requirements.txt pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet -r requirements.txt
	touch $@
