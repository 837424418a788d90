# The demo, the tests and the checks; tests/README.md describes them. A target that installs
# packages goes on in a second make, which then sees them.
DEPS := tests/setup/deps
AGAIN = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
export CLUSRUN := $(abspath $(BUILD)/clusrun)

UNIT_SOURCES := $(sort $(shell find tests/unit -name '*_test.c'))
FUZZ_SOURCES := $(wildcard tests/fuzz/*_fuzz.c)
UNIT_TESTS := $(UNIT_SOURCES:tests/%.c=$(BUILD)/%)
FUZZERS := $(FUZZ_SOURCES:tests/%.c=$(BUILD)/%)
BENCH_SOURCES := $(wildcard tests/bench/*.c)
BENCH_PROGRAMS := $(BENCH_SOURCES:tests/%.c=$(BUILD)/%)
TEST_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(UNIT_SOURCES) $(FUZZ_SOURCES) $(BENCH_SOURCES))
FULL_TESTS := $(wildcard tests/e2e/full/*_test.sh)

# cmocka's macros convert between integer types freely.
$(TEST_OBJECTS): WARNINGS := -Wall -Wextra

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/tests/%.o $(LIBRARY)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka -lutil

$(FUZZERS): $(BUILD)/%: $(BUILD)/obj/tests/%.o $(LIBRARY)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

deps:
	@$(DEPS) build cluster test

demo demo-up:
	@$(DEPS) build cluster
	@$(MAKE) $(AGAIN) $(BUILD)/clusrun
	@tests/cluster/demo $(if $(filter demo-up,$@),up,run)

demo-down:
	@tests/cluster/demo down

unit: $(UNIT_TESTS)
	@tests/unit/run $^

e2e: $(BUILD)/clusrun
	@tests/e2e/run $(TESTS)

test: deps
	@$(MAKE) $(AGAIN) unit
	@$(MAKE) $(AGAIN) e2e

test-full: deps
	@$(DEPS) $(FULL_TESTS)
	@$(MAKE) $(AGAIN) e2e TESTS='$(FULL_TESTS)'

test-kept: deps
	@KEEP_FOR=30s SKIP_TRANSPORTS="local $$SKIP_TRANSPORTS" $(MAKE) $(AGAIN) e2e

LOGIN_TESTS := $(wildcard $(foreach topic,*login host_keys keyscan jump openssh password, \
	tests/e2e/$(topic)_test.sh tests/e2e/full/$(topic)_test.sh))

# Ubuntu 24.04's version of libssh2, against the newest OpenSSH.
test-new-openssh: deps
	@$(MAKE) $(AGAIN) $(BUILD)/libssh2-1.11.0/clusrun
	@tests/setup/with-conda-forge --openssh 1.11.0 $(BUILD)/libssh2-1.11.0 \
		tests/e2e/run $(or $(TESTS),$(LOGIN_TESTS))

test-new-libssh2: deps
	@$(MAKE) $(AGAIN) $(BUILD)/libssh2-1.11.1/clusrun
	@SKIP_TRANSPORTS='openssh local' tests/setup/with-conda-forge 1.11.1 $(BUILD)/libssh2-1.11.1 \
		tests/e2e/run $(TESTS)

# The same objects, linked to look for libraries beside the program first.
$(BUILD)/libssh2-%/clusrun: $(MAIN) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) '-Wl,-rpath,$$ORIGIN/lib' -o $@ $^ $(LIBS)

# The README's two commands on fresh systems. Debian 11 stands in for RHEL 8.
RELEASES ?= 11 12 13
ACCOUNTS ?= root user
TARGETS ?= demo test

test-systems:
	@$(DEPS) systems
	@tests/setup/systems $(BUILD)/systems '$(RELEASES)' '$(ACCOUNTS)' '$(TARGETS)'

# conda-forge's oldest and newest.
COMPILERS ?= 7.3.0 16.2.0

test-compilers:
	@$(DEPS) build
	@tests/setup/compilers $(BUILD)/compilers $(COMPILERS)

# clang, because gcc's UBSan ignores log_path beside ASan, and reports are found by their files.
sanitized = CC=clang BUILD=$(BUILD)/$(1) SANITIZER=$(1) CPPFLAGS= LDFLAGS= \
	CFLAGS='-O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all -fsanitize=$(2)'
SANITIZE_asan := address,undefined
SANITIZE_tsan := thread
SANITIZE_fuzz := address,undefined,fuzzer-no-link

# The sanitizers of LLVM before 18 crash at random where the kernel spreads addresses widely.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)

test-asan test-tsan: test-%:
	@$(DEPS) sanitize
	@$(FIXED_ADDRESSES) $(MAKE) $(AGAIN) $(call sanitized,$*,$(SANITIZE_$*)) test

fuzz:
	@$(DEPS) build sanitize
	@$(FIXED_ADDRESSES) $(MAKE) $(AGAIN) $(call sanitized,fuzz,$(SANITIZE_fuzz)) run-fuzzers

run-fuzzers: $(FUZZERS)
	@tests/fuzz/run $^

$(BENCH_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/tests/%.o $(LIBRARY)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

bench:
	@$(DEPS) build cluster bench
	@$(MAKE) $(AGAIN) $(BUILD)/clusrun $(BENCH_PROGRAMS)
	@tests/bench/run $(SECTIONS)

bench-new-libssh2:
	@$(DEPS) build cluster bench
	@$(MAKE) $(AGAIN) $(BUILD)/libssh2-1.11.1/clusrun $(BENCH_PROGRAMS)
	@ln -sfn ../bench $(BUILD)/libssh2-1.11.1/bench
	@tests/setup/with-conda-forge 1.11.1 $(BUILD)/libssh2-1.11.1 tests/bench/run $(or $(SECTIONS),bulk)

include tests/lint/lint.mk
-include $(TEST_OBJECTS:.o=.d)
.PHONY: deps demo demo-up demo-down unit e2e test test-full test-new-libssh2 test-asan test-tsan \
	test-kept test-new-openssh test-systems test-compilers fuzz run-fuzzers bench bench-new-libssh2
