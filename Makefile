# `make` builds build/clusrun. The demo, the tests and the checks are in tests/targets.mk.
BUILD ?= build
MODULES := libssh2 libcrypto libuv jansson yaml-0.1 libarchive expat libedit

# The defaults harden the program as distributions do. A packager's own flags replace them.
STACK_CLASH := $(shell $(CC) -fstack-clash-protection -E - </dev/null >/dev/null 2>&1 && \
	echo -fstack-clash-protection)
CFLAGS ?= -O2 -g -fstack-protector-strong $(STACK_CLASH) -fPIE
CPPFLAGS ?= -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
LDFLAGS ?= -pie -Wl,-z,relro,-z,now

# Warnings are errors in `make lint` only, so that a newer compiler cannot stop a user's build.
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla
# Hidden, or a function of ours would replace one of the same name inside a library.
BASE_FLAGS := -std=c11 -D_GNU_SOURCE -pthread -fvisibility=hidden -I. \
	-DSCRIPT_DIRECTORY='"$(BUILD)/scripts"' \
	$(shell pkg-config --cflags $(MODULES) 2>/dev/null)
LIBS := -pthread $(shell pkg-config --libs $(MODULES) 2>/dev/null) -lm

SOURCES := $(sort $(shell find common hostlists clusrun -name '*.c' ! -path clusrun/main.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
MAIN := $(BUILD)/obj/clusrun/main.o
LIBRARY := $(BUILD)/libclusrun.a

$(BUILD)/clusrun: $(MAIN) $(LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(LIBRARY): $(OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

# The compiler's list of dependencies misses the files that common/embed.h has the assembler read.
$(BUILD)/obj/%.o: %.c | check-deps
	@mkdir -p $(@D)
	$(if $(V),,@echo "CC $<" &&) $(CC) $(BASE_FLAGS) $(WARNINGS) $(WERROR) $(CPPFLAGS) $(CFLAGS) \
		-MMD -MP -c -o $@ $<
	@sed -n 's|^EMBED(.*"\(.*\)");.*|$@: \1\n\1:|p' $< >>$(@:.o=.d)

# What nodes run, made ready for EMBED_SCRIPT.
NODE_SCRIPTS := $(sort $(shell find clusrun -name '*.sh' -o -name '*.awk'))
$(patsubst %.c,$(BUILD)/obj/%.o,$(shell grep -l ^EMBED_SCRIPT $(SOURCES))): $(BUILD)/scripts/.done
$(BUILD)/scripts/.done: common/join_script.awk $(NODE_SCRIPTS)
	@rm -rf $(@D) && mkdir -p $(@D)
	@LC_ALL=C awk -v directory=$(@D) -f $^
	@touch $@

check-deps:
	@CC='$(CC)' tests/setup/deps --check build

clean:
	@tests/cluster/demo down
	rm -rf $(BUILD)

include tests/targets.mk
include clusrun/install/install.mk
-include $(OBJECTS:.o=.d) $(MAIN:.o=.d)
.PHONY: check-deps clean
.DELETE_ON_ERROR:
