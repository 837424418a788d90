# `make lint`. The compiler and clang-tidy look only at files that changed since they last passed.
C_FILES = $(sort $(shell find common hostlists clusrun tests -name '*.[ch]'))
SHELL_FILES = $(sort .ci/run $(shell find clusrun hostlists tests -name '*.sh' -o -name '*.bash'; \
	grep -rlE '^.!/bin/(ba)?sh$$' clusrun tests))
TIDY_MARKS := $(patsubst %.o,%.tidy,$(MAIN) $(OBJECTS) $(TEST_OBJECTS))
LINTS := lint-format lint-shell lint-includes lint-calls lint-tags lint-man lint-exit lint-tidy

lint:
	@$(DEPS) build test lint
	@$(MAKE) $(AGAIN) --keep-going --output-sync BUILD=$(BUILD)/lint \
		WERROR='-Werror -include tests/lint/const_strings.h' $(LINTS)
	@echo 'Lint found nothing'

format:
	@clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	@shellcheck $(SHELL_FILES)
	@perl -Mstrict -wc clusrun/transport/slurm/agent.pl 2>&1 | { ! grep -v 'syntax OK$$'; }
	@tests/lint/joining $(filter %.sh,$(NODE_SCRIPTS))

lint-includes:
	@awk -f tests/lint/includes.awk $(filter-out tests/%,$(C_FILES))

lint-calls: $(OBJECTS)
	@tests/lint/calls $^

lint-tags:
	@awk -f tests/lint/tags.awk $(filter-out tests/%,$(C_FILES))

lint-man:
	@! for page in man/*.[1-9]; do groff -t -man -Tutf8 -ww -z "$$page" 2>&1; done | grep .

lint-exit: $(OBJECTS)
	@! nm -A -u $^ | grep -E ' (exit|quick_exit|v?errx?)$$' | sed 's/$$/: only main.c may exit/' | grep .

lint-tidy: $(TIDY_MARKS)

# The object stands for the headers that the file includes.
$(TIDY_MARKS): $(BUILD)/obj/%.tidy: $(BUILD)/obj/%.o .clang-tidy
	@clang-tidy --quiet $*.c -- $(BASE_FLAGS) -fno-caret-diagnostics
	@touch $@

.PHONY: lint format $(LINTS)
