# make               build the command, the libraries and the example in build/
# make demo          install missing packages, build, and run the Kiosko story
# make test          the tests, under sanitizers
# make test-engines  the tests that need Spark, a server, Ray or a browser
# make test-s3       transfers to MinIO under the sanitizers, after make test
# make test-package  install the Python package in each way that users do
# make fuzz          fuzz each parser for FUZZ_SECONDS; FUZZ_ARGS go to tests/fuzz/run.py
# make lint          formatting, static checks and the layers
# make bench         Lochan beside its peers; BENCH_ARGS go to bench/run.py
# make bench-scale, bench-advice, bench-remote  growth and memory; the advisor; S3
# make install       to PREFIX, under DESTDIR if that is set

PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
VENV ?= .venv
FUZZ_SECONDS ?= 300
PYTHON = $(abspath $(VENV))/bin/python
PYTEST = $(PYTHON) -m pytest -q
C_FILES = $(shell find include src cli examples python/native tests -name '*.[ch]' -o -name '*.cpp')
BENCHMARKS = bench-run bench-scale bench-advice bench-remote

WITH_PYTHON = -DLOCHAN_PYTHON=ON -DPython_EXECUTABLE=$(PYTHON)
CHECKED = -DLOCHAN_TESTS=ON -DLOCHAN_WERROR=ON -DCMAKE_BUILD_TYPE=Debug '-DCMAKE_C_FLAGS_DEBUG=-Og -g1'
configure = cmake -S . -G Ninja --log-level=WARNING -B

.PHONY: all demo test test-asan test-tsan test-engines test-s3 test-package fuzz lint bench install clean \
        configure-asan configure-fuzz $(BENCHMARKS)
.NOTPARALLEL:

all:
	$(configure) build $(CMAKE_ARGS)
	cmake --build build -j $(JOBS)

demo: packages-build all
	rm -rf build/demo
	examples/kiosko.sh build build/demo

test: test-asan test-tsan

configure-asan: packages-build $(VENV)/installed
	$(configure) build-asan $(CHECKED) $(WITH_PYTHON) -DLOCHAN_SANITIZE=address,undefined

test-asan: configure-asan
	cmake --build build-asan -j $(JOBS)
	ctest --test-dir build-asan -j $(JOBS) --output-on-failure
	LOCHAN=build-asan/lochan $(PYTEST) -n $(JOBS) tests --ignore tests/engines --ignore tests/packaging \
	    --ignore tests/fuzz

# The tests whose names say that they are about threads, or about work that threads share.
test-tsan: packages-build $(VENV)/installed
	$(configure) build-tsan $(CHECKED) -DLOCHAN_SANITIZE=thread
	cmake --build build-tsan -j $(JOBS) --target lochan_command threaded_tests
	ctest --test-dir build-tsan -j $(JOBS) --output-on-failure -L threaded
	LOCHAN=build-tsan/lochan $(PYTEST) -n $(JOBS) tests/test_*.py -k 'thread or row_changes or spill'

test-engines: CMAKE_ARGS += $(WITH_PYTHON)
test-engines: packages-build packages-engines $(VENV)/installed-engines build/minio all
	PYTHONPATH=build/python $(PYTEST) -n $(JOBS) --dist loadgroup tests/engines

test-s3: $(VENV)/installed-engines build/minio
	for build in build-asan build-tsan; do \
	    LOCHAN=$$build/lochan $(PYTEST) -n $(JOBS) tests/engines/test_s3_transfers.py \
	        tests/engines/test_s3_quirks.py -k 'agree or in_flight or parts or aborted or spilled' \
	        || exit; \
	done

test-package: packages-build $(VENV)/installed
	$(PYTEST) tests/packaging

configure-fuzz: packages-build packages-fuzz
	CC=clang CXX=clang++ $(configure) build-fuzz -DCMAKE_BUILD_TYPE=Debug \
	    '-DCMAKE_C_FLAGS_DEBUG=-O1 -g1' -DLOCHAN_SANITIZE=address,undefined,fuzzer-no-link

fuzz: configure-fuzz $(VENV)/installed
	cmake --build build-fuzz -j $(JOBS) --target lochan_fuzzer
	$(PYTEST) tests/fuzz
	$(PYTHON) tests/fuzz/run.py --jobs $(JOBS) --seconds $(FUZZ_SECONDS) $(FUZZ_ARGS)

lint: packages-lint configure-asan $(VENV)/installed-engines
	$(PYTHON) scripts/check_layers.py
	@clang-format --dry-run -Werror $(C_FILES)
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m ruff check .
	$(PYTHON) -m mypy --strict python/lochan scripts
	@printf '%s\n' $(filter-out %.h,$(C_FILES)) | xargs -P $(JOBS) -n 8 clang-tidy -p build-asan --quiet

bench: bench-run

bench-remote: build/minio
$(BENCHMARKS): CMAKE_ARGS += $(WITH_PYTHON)
$(BENCHMARKS): bench-%: packages-build packages-engines $(VENV)/installed-engines all
	PYTHONPATH=build/python $(PYTHON) bench/$*.py $(BENCH_ARGS)

install: all
	DESTDIR='$(DESTDIR)' cmake --install build --prefix '$(abspath $(PREFIX))'
	if [ -z '$(DESTDIR)' ] && [ "$$(id -u)" = 0 ]; then ldconfig; fi

clean:
	rm -rf build build-asan build-tsan build-fuzz

packages-%:
	@scripts/install_packages.sh $*

build/minio:
	micromamba create -y -q -p $(abspath $@) -c conda-forge minio-server

$(VENV)/installed: tests/requirements.txt | packages-test
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install -q --disable-pip-version-check -r $<
	touch $@

$(VENV)/installed-engines: tests/requirements-engines.txt $(VENV)/installed
	$(PYTHON) -m pip install -q --disable-pip-version-check -r $<
	touch $@
