BUILD ?= build
PACKAGES := libssh2 libcrypto libuv jansson yaml-0.1

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Werror
BASE_FLAGS := -std=c11 -D_GNU_SOURCE -pthread -I. $(shell pkg-config --cflags $(PACKAGES))
LIBS := -pthread $(shell pkg-config --libs $(PACKAGES)) -lm

SOURCES := $(sort $(shell find common hostlists clusrun -name '*.c' ! -name main.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
UNIT_TESTS := $(patsubst tests/%.c,$(BUILD)/%,$(shell find tests/unit -name '*_test.c'))

$(BUILD)/clusrun: $(BUILD)/obj/clusrun/main.o $(BUILD)/libclusrun.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/libclusrun.a: $(OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/unit/%: tests/unit/%.c $(BUILD)/libclusrun.a
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) -Wall -Wextra $(CFLAGS) $(LDFLAGS) -MMD -MP -o $@ $< \
		$(BUILD)/libclusrun.a $(LIBS) -lcmocka

unit: $(UNIT_TESTS)
	@for test in $^; do $$test || exit; done

-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d)
.PHONY: unit
