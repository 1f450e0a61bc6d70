# Every target installs the packages that it lacks and says so, and builds under build/.
#
#   make                 the libraries and the command, in build/release
#   make install         those, into PREFIX
#   make run             checks and times the layers of NETWORK
#   make test            the tests of the library, the command, Python and the examples
#   make test-oldest     those on the oldest PyTorch and ONNX Runtime that it takes; needs micromamba
#   make test-install    each way to install, as other projects would; and the last release's ABI
#   make test-sanitized  those of the library, the command and Python, with Clang's ASan and UBSan
#   make fuzz            each fuzzer for ten minutes, on that build
#   make test-threads    the tests of many threads, under ThreadSanitizer
#   make test-huge       the cases of several gigabytes, and the exhaustive ones
#   make test-arm        those of the CPU's kernels, built for 64-bit Arm and run under qemu
#   make test-gpu        make test on a GPU, and its kernels under compute-sanitizer
#   make lint            formatting, clang-tidy, ruff and mypy
#   make format
#   make bench           Heddle beside other libraries

NETWORK ?= resnet18
PREFIX ?= /usr/local
PYTHON ?= python3

BUILD_PACKAGES := gcc g++ libc6-dev cmake ninja-build pkg-config libhwloc-dev libexpat1-dev \
    libjansson-dev
TEST_PACKAGES := $(BUILD_PACKAGES) ccache libcmocka-dev python3-dev python3-venv
INSTALL_PACKAGES := $(TEST_PACKAGES) abigail-tools clang git groff-base libomp-dev
SANITIZED_PACKAGES := $(TEST_PACKAGES) clang libclang-rt-dev libomp-dev llvm
LINT_PACKAGES := $(TEST_PACKAGES) clang-format clang-tidy libomp-dev libdnnl-dev git
ARM_PACKAGES := $(BUILD_PACKAGES) gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

# What is unpacked for Arm, and the test programs that between them run every kernel.
ARM_LIBRARIES := libhwloc-dev libhwloc15 libudev1 libexpat1-dev libexpat1 libcmocka-dev libcmocka0 \
    libjansson-dev libjansson4
ARM_TESTS := conv_random conv_hard_cases devices_batch_norm devices_bitpack devices_rows \
    devices_group_norm matmul_registry rows_reproducible sequence_random

OLDEST_PYTORCH := 2.10
OLDEST_ONNXRUNTIME := 1.23.1
ONNXRUNTIME_HEADERS_VERSION := 1.24.2

VENV := build/venv/bin
C_FILES = $(shell git ls-files --cached --others --exclude-standard '*.c' '*.h' '*.cpp' \
    'src/*.cu' '*.cuh')

# Where the CPU lacks AVX-512, the sanitized build runs those kernels' shapes on AVX2.
EMULATE_AVX512 = $(shell grep -qw avx2 /proc/cpuinfo && ! grep -qw avx512f /proc/cpuinfo && echo ON)
# Where it lacks AMX, that build has the twin of its instructions.
EMULATE_AMX = $(shell grep -qw avx2 /proc/cpuinfo && ! grep -qw amx_bf16 /proc/cpuinfo && echo ON)

# Without a GPU, the tested package need not compile the CUDA kernels a second time.
HAS_GPU = $(if $(shell command -v nvidia-smi),ON,OFF)

export PYTHONPYCACHEPREFIX := $(CURDIR)/build/cache/python
unexport PYTHONDONTWRITEBYTECODE
export HYPOTHESIS_STORAGE_DIRECTORY := $(CURDIR)/build/cache/hypothesis

# $(call configure,FOLDER,OPTIONS)
configure = cmake -S . -B build/$(1) -G Ninja --log-level=WARNING $(2)
NO_CUDA := -DHEDDLE_CUDA=OFF -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON

# Tests run side by side, so their idle threads must not spin.
SIDE_BY_SIDE := OMP_WAIT_POLICY=passive
CTEST := $(SIDE_BY_SIDE) ctest --parallel $(shell nproc) --output-on-failure --no-tests=error --test-dir
PYTEST := $(SIDE_BY_SIDE) $(VENV)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

# Python is not built with ASan, whose runtime must load first and find C++'s. Python's own allocator
# would hide small blocks from it, and leaves many unfreed at exit.
SANITIZED_PYTHON = PYTHONPATH=$(CURDIR)/build/sanitized/python PYTHONMALLOC=malloc \
    LD_PRELOAD="$$(clang -print-file-name=libclang_rt.asan-$$(uname -m).so) libstdc++.so.6" \
    ASAN_OPTIONS=detect_leaks=0

# The package's builds take the library's objects from the build before them.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_DIR := $(CURDIR)/build/cache/ccache
CACHED := CMAKE_C_COMPILER_LAUNCHER=ccache

.PHONY: all install run test test-sanitized test-huge test-arm test-gpu lint format bench clean
.PHONY: test-install test-oldest tested-library tested-wheel sanitized fuzz test-threads
.NOTPARALLEL:

# To Ninja, "heddle" is the command's file, and not the library's target.
all: build-packages
	$(call configure,release)
	cmake --build build/release --target libheddle.so heddle_static heddle_cli heddle_man_page \
	    heddle_onnxruntime

install: all
	cmake --install build/release --prefix "$(PREFIX)"

run: all
	build/release/heddle bench $(NETWORK)

tested-library: test-packages
	$(call configure,release,-DHEDDLE_TESTS=ON -D$(CACHED))
	cmake --build build/release

tested-wheel: test-packages build/venv/test.installed
	rm -rf build/wheel
	$(VENV)/pip wheel --quiet --no-deps --wheel-dir build/wheel . -Cbuild-dir=build/python \
	    $(addprefix -Ccmake.define.,HEDDLE_CUDA=$(HAS_GPU) HEDDLE_WERROR=ON $(CACHED) CMAKE_C_COMPILER=$(CC))

test: tested-library tested-wheel
	$(CTEST) build/release
	$(VENV)/pip install --quiet --no-deps --force-reinstall build/wheel/*.whl
	$(PYTEST)

# Its own models would need timm and transformers too.
test-oldest: tested-wheel build/oldest/installed build/onnxruntime/installed
	build/oldest/bin/python -m pip install --quiet --no-deps --force-reinstall build/wheel/*.whl
	$(subst $(VENV),build/oldest/bin,$(PYTEST)) tests/pytorch --ignore tests/pytorch/test_models.py
	$(VENV)/pip install --quiet --no-deps --force-reinstall build/wheel/*.whl
	PYTHONPATH=$(CURDIR)/build/onnxruntime/oldest ONNXRUNTIME_HEADERS=build/onnxruntime/headers \
	    $(PYTEST) tests/onnx_runtime --ignore tests/onnx_runtime/test_exports.py

test-install: install-packages tested-library tested-wheel
	$(PYTEST) tests/install
	$(VENV)/python scripts/check_abi.py

# The lint group has nanobind.
sanitized: sanitized-packages build/venv/lint.installed
	$(call configure,sanitized,-DHEDDLE_TESTS=ON -DHEDDLE_SANITIZE=ON $(NO_CUDA) \
	    -DHEDDLE_EMULATE_AVX512=$(EMULATE_AVX512) -DHEDDLE_EMULATE_AMX=$(EMULATE_AMX) \
	    -DCMAKE_C_FLAGS_RELEASE='-O1 -g1' \
	    -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS_RELEASE='-O1 -g1' \
	    -DHEDDLE_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(VENV)/python)
	cmake --build build/sanitized
	rm -rf build/sanitized/python/heddle
	cp -R python/heddle build/sanitized/python
	cp build/sanitized/python/_core.*.so build/sanitized/libheddle_onnxruntime.so \
	    build/sanitized/python/heddle

test-sanitized: sanitized build/venv/test.installed
	$(CTEST) build/sanitized
	HEDDLE_COMMAND=build/sanitized/heddle $(PYTEST) tests/cli
	$(SANITIZED_PYTHON) $(PYTEST) --capture=sys tests/python --ignore tests/python/test_process.py \
	    $(addprefix tests/onnx_runtime/test_,session.py regions.py random_graphs.py fallback.py)

fuzz: sanitized
	$(CTEST) build/sanitized --build-config fuzz --tests-regex ^long_fuzz_

# LLVM's OpenMP tells the sanitizer how its threads meet, and asks for that option.
test-threads: sanitized-packages
	$(call configure,threads,-DHEDDLE_TESTS=ON -DHEDDLE_PORTABLE_ONLY=ON $(NO_CUDA) \
	    -DCMAKE_C_FLAGS_RELEASE='-O1 -g1 -fsanitize=thread -DHD_SANITIZE' \
	    -DCMAKE_C_COMPILER=clang)
	cmake --build build/threads --target test_process_threads
	TSAN_OPTIONS=ignore_noninstrumented_modules=1 $(CTEST) build/threads --tests-regex ^process_threads

test-huge: test-packages
	$(call configure,release,-DHEDDLE_TESTS=ON -D$(CACHED))
	cmake --build build/release --target huge_tests
	$(CTEST) build/release --parallel 1 --build-config huge --tests-regex ^huge_

test-arm: arm-packages build/arm-packages/unpacked
	$(call configure,arm,--toolchain scripts/arm.cmake -DHEDDLE_TESTS=ON $(NO_CUDA) \
	    -DCMAKE_C_FLAGS_RELEASE=-O2)
	cmake --build build/arm --target $(addprefix test_,$(ARM_TESTS))
	HEDDLE_TEST_EMULATED=1 $(CTEST) build/arm --tests-regex '^($(subst $() ,|,$(ARM_TESTS)))$$'

# No GPU test may skip. The first command fails early without a GPU, and the third finds C's skips.
test-gpu: all build/venv/gpu.installed
	build/release/heddle check softmax --width 1000 --device cuda
	PYTEST_ADDOPTS=--require-gpu $(MAKE) test
	! grep '^skipped: ' build/release/Testing/Temporary/LastTest.log
	scripts/sanitize-gpu build/release/tests

lint: lint-packages build/venv/lint.installed
	@clang-format --dry-run --Werror $(C_FILES)
	$(VENV)/ruff format --check
	$(VENV)/ruff check
	$(VENV)/mypy
	$(call configure,lint,-DHEDDLE_TESTS=ON -DHEDDLE_BENCH=ON -DHEDDLE_PYTHON=ON -DONEDNN2=/usr \
	    -DPython_EXECUTABLE=$(CURDIR)/$(VENV)/python)
	$(VENV)/python scripts/tidy.py build/lint

format: lint-packages build/venv/lint.installed
	@clang-format -i $(C_FILES)
	$(VENV)/ruff check --fix-only
	$(VENV)/ruff format

bench:
	bench/run

clean:
	rm -rf build

# test-packages installs TEST_PACKAGES, and so on.
%-packages:
	@scripts/install-packages $($(shell echo $* | tr a-z A-Z)_PACKAGES)

build/arm-packages/unpacked: Makefile
	@echo "Unpacking Debian's packages for Arm into $(@D): $(ARM_LIBRARIES)"
	@scripts/unpack-arm-packages $(@D) $(ARM_LIBRARIES)
	@touch $@

# conda-forge has a build for CPUs alone, which is a tenth of the size.
build/oldest/installed:
	@echo "Installing PyTorch $(OLDEST_PYTORCH) into $(@D)."
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge \
	    python=$$($(PYTHON) -c 'import sysconfig; print(sysconfig.get_python_version())') \
	    'pytorch=$(OLDEST_PYTORCH).*=cpu*' torchvision scikit-learn hypothesis pytest-xdist pip
	@touch $@

# Its wheels have no headers, and conda-forge has none of the oldest version.
build/onnxruntime/installed: build/venv/test.installed
	@echo "Installing ONNX Runtime $(OLDEST_ONNXRUNTIME), and headers for it, into $(@D)."
	rm -rf $(@D)
	$(VENV)/pip install --quiet --no-deps --target $(@D)/oldest onnxruntime==$(OLDEST_ONNXRUNTIME)
	micromamba create --yes --quiet --no-deps --prefix $(CURDIR)/$(@D)/headers --channel conda-forge \
	    'onnxruntime-cpp=$(ONNXRUNTIME_HEADERS_VERSION)=*cpu'
	@touch $@

# One of the dependency groups of pyproject.toml.
build/venv/%.installed: pyproject.toml
	@echo "Installing the Python packages of the '$*' group into build/venv."
	$(PYTHON) -m venv build/venv
	$(VENV)/pip install --quiet 'pip>=25.1'
	$(VENV)/pip install --no-compile --group $*
	@touch $@
