# Each target sets up what it needs in ./.venv. With a ROS sourced, its rclpy is used; else wheels.
PYTHON ?= python3
MAMBA ?= micromamba
# Three test workers fill two cores, because the ROS tests mostly wait.
JOBS ?= 3
BIN := .venv/bin
HAS_ROS := $(shell $(PYTHON) -c "import rclpy" 2>/dev/null && echo yes)
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --progress-bar off --quiet

.PHONY: demo test test-arm kernels lint docs setup gazebo

demo: .venv/.has-demo
	$(BIN)/vistars demo $(ARGS)

# A sourced ROS brings pytest plugins of its own, which newer versions of pytest refuse.
# The kernels are compiled first, once for all the workers.
test: .venv/.has-test
	$(BIN)/python .ci/list_kernels.py --fill
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 OPENBLAS_NUM_THREADS=1 \
		$(BIN)/python -m pytest -p xdist.plugin --numprocesses $(JOBS) --dist loadfile $(ARGS)

test-arm: | $(BIN)/pip
	PYTHON=$(BIN)/python .ci/arm $(ARGS)

# After a kernel is added or its arguments change: the list from which a first start compiles ahead.
kernels: .venv/.has-demo
	$(BIN)/python .ci/list_kernels.py $(ARGS)

lint: .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.has-docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

setup: .venv/.has-test .venv/.has-lint .venv/.has-docs

gazebo: .gazebo/bin/gz

.gazebo/bin/gz:
	@command -v $(MAMBA) >/dev/null || { echo "install micromamba, or pass MAMBA=conda"; exit 1; }
	$(MAMBA) create --yes --quiet --prefix ./.gazebo --override-channels --channel conda-forge \
		python=3.11 gz-sim=10 gz-transport-python gz-msgs-python mesalib

$(BIN)/pip:
	@$(PYTHON) -c "import sys; sys.exit(not (3, 10) <= sys.version_info < (3, 13))" || \
		{ echo "$(PYTHON) is not Python 3.10 to 3.12: pass PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv $(if $(HAS_ROS),--system-site-packages) .venv

.venv/.has-demo: setup.py | $(BIN)/pip
	$(INSTALL) --editable ".$(if $(HAS_ROS),,[all])"
	@touch $@

.venv/.has-test .venv/.has-lint .venv/.has-docs: .venv/.has-%: .venv/.has-demo
	$(INSTALL) --editable ".[$*]"
	@touch $@
