PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints/dev.txt
export TENSORRT_WHEEL WHEELS CPU_ONLY DESTDIR

.PHONY: demo test lint test-tx2 test-system test-install engine install uninstall wheels road-model water-model

demo: .venv/.base
	$(BIN)/edgeclean demo

test: .venv/.test
	$(BIN)/pytest

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The truck's code on Python 3.8 with the TX2's pins. Needs micromamba.
test-tx2: .venv/.test build/tx2/.done
	$(BIN)/uv pip compile --quiet pyproject.toml --constraint constraints/tx2.txt --python $(BIN)/python \
	  --python-version 3.8 --python-platform aarch64-manylinux2014 --only-binary :all: --no-binary bitstruct > /dev/null
	build/tx2/bin/python -m pytest tests/truck -p no:cacheprovider

# The installed service in a QEMU guest, and a fake GigE camera. Needs root and the packages in .ci/run.
test-system: .venv/.test
	$(BIN)/pytest tests/system

# The demo from a wheel and from a git URL, outside the checkout.
test-install: .venv/.test
	$(BIN)/pytest tests/packaging

ifeq ($(wildcard /opt/edgeclean/venv),)
engine: .venv/.base
	$(BIN)/edgeclean engine build $(MODEL)
else
engine:
	/usr/local/bin/edgeclean engine build $(MODEL)
endif

install:
	systemd/install.sh

uninstall wheels:
	systemd/install.sh $@

# The shipped models, from the public collection in DATA. docs/training.md describes it.
road-model: .venv/.test
	$(BIN)/edgeclean train $(DATA) --preset road --out runs/road
	$(BIN)/edgeclean export runs/road --out runs/road/first.onnx
	$(BIN)/edgeclean train $(DATA) --preset road-mined --start-from runs/road/first.onnx --out runs/road-mined
	$(BIN)/edgeclean export runs/road-mined --out edgeclean/models/road.onnx --threshold 0.6

water-model: .venv/.test
	$(BIN)/edgeclean train $(DATA) --preset water --out runs/water
	$(BIN)/edgeclean export runs/water --out edgeclean/models/water.onnx

.venv/.base: pyproject.toml constraints/dev.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/.test: .venv/.base
	$(PIP) --editable '.[train,test,dev]'
	touch $@

build/tx2/.done: pyproject.toml constraints/tx2.txt
	micromamba create --quiet --yes --prefix $(CURDIR)/build/tx2 --channel conda-forge python=3.8 pip
	build/tx2/bin/python -m pip install --quiet --constraint constraints/tx2.txt --editable '.[test]'
	touch $@
