# Each target installs the packages it needs. LAYERBENCH_INSTALL=0 turns that off.
JOBS ?= $(shell scripts/build-jobs)
CMAKE_FLAGS ?=
ARGS ?=
PREFIX ?= /usr/local

# Compilers spend a good part of their time in page faults, which huge pages cut.
with_huge_pages = GLIBC_TUNABLES=glibc.malloc.hugetlb=1

# $(call configure,PRESET,FOLDER,OPTIONS). A folder keeps the generator it was made with.
configure = cmake --preset $(1) --log-level=WARNING $(3) $(CMAKE_FLAGS) \
	$$(test ! -e $(2)/CMakeCache.txt && command -v ninja >/dev/null && echo -G Ninja) >/dev/null
# Most tests wait, or load a server for a fixed time, so several run at once. More cores allow no more of
# them, since layerbench gives every test's server and generator the same two.
TEST_JOBS ?= $(if $(filter 1,$(JOBS)),4,8)
ctest = ctest --test-dir $(1) --output-on-failure --no-tests=error -j $(TEST_JOBS)

benchmarks = $(addprefix bench-,verdicts whole-cost counts gate traffic protocols capacity limits probe hotspots layers bisect containers commands)

.PHONY: all install deb dist check-dist check-roots check-compose check-toolchains check-workflows \
	test-build test specimens asan-build tsan-build test-asan test-tsan lint format fuzz gate bench-compare $(benchmarks) clean
.NOTPARALLEL:

all:
	@scripts/install-packages build
	@$(call configure,release,build)
	@$(with_huge_pages) cmake --build build -j $(JOBS) --target layerbench layerbench-server

install: all
	cmake --install build --prefix $(PREFIX)

deb: all
	@scripts/install-packages package
	cd build && cpack

dist: all
	scripts/dist

test-build:
	@scripts/install-packages build test
	@$(call configure,release,build,-DLAYERBENCH_TESTS=ON)
	@$(with_huge_pages) cmake --build build -j $(JOBS)

test: test-build
	$(call ctest,build)

specimens:
	@scripts/install-packages build test
	@$(call configure,release,build,-DLAYERBENCH_TESTS=ON)
	@$(with_huge_pages) cmake --build build -j $(JOBS) --target specimens

# The sanitizers' builds use Clang, which takes half as long, and the release build's specimens.
asan-build tsan-build: %-build:
	@scripts/install-packages build test lint
	@grep -qs "CXX_COMPILER:.*clang" build-$*/CMakeCache.txt || rm -rf build-$* # CMake would forget the preset.
	@$(call configure,$*,build-$*,-DLAYERBENCH_TESTS=ON -DLAYERBENCH_SPECIMENS="$(CURDIR)/build/specimens")
	@$(with_huge_pages) cmake --build build-$* -j $(JOBS) $(if $(filter tsan,$*),--target threaded_tests probe_tests)

test-asan: specimens asan-build
	$(call ctest,build-asan) $(ARGS)

# The threaded parts: the servers, the generator and the probe.
test-tsan: specimens tsan-build
	$(call ctest,build-tsan) -L threaded

lint:
	@scripts/install-packages build test lint
	git ls-files -z '*.cpp' '*.hpp' | xargs -0 clang-format --dry-run --Werror
	$(with_huge_pages) scripts/tidy $(JOBS)

format:
	git ls-files -z '*.cpp' '*.hpp' | xargs -0 clang-format -i

fuzz:
	@scripts/install-packages build lint
	@mkdir -p build/fuzz/corpus
	clang++ -std=c++20 -O1 -g -fsanitize=fuzzer,address,undefined -I. -o build/fuzz/replies \
		tests/loadgen/fuzz_replies.cpp tests/loadgen/parse_both_ways.cpp loadgen/reply_parser.cpp loadgen/events.cpp base/text.cpp -lfmt
	clang++ -std=c++20 -O1 -g -fsanitize=fuzzer,address,undefined -I. -o build/fuzz/frames \
		tests/loadgen/fuzz_frames.cpp loadgen/websocket_frames.cpp
	cd build/fuzz && ./frames -max_total_time=60 $(ARGS)
	cd build/fuzz && ./replies -max_total_time=60 -dict=../../tests/data/http.dict $(ARGS) corpus

gate: all
	build/bin/layerbench gate --budgets profiles/budgets/layers.toml $(or $(ARGS),--max-time 15s)

bench-compare: all
	build/bin/layerbench ladder --json build/ladder.json --html build/ladder.html $(or $(ARGS),--profile plaintext)
	@echo "Report: $(CURDIR)/build/ladder.html"

$(benchmarks): bench-%: test-build
	benchmarks/$* $(ARGS)

check-dist: dist
check-dist check-roots check-compose check-toolchains check-workflows: check-%:
	tests/deployment/$* $(ARGS)

clean:
	rm -rf build build-profiling build-asan build-tsan build-deployment
