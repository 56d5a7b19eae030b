# make            build/taskwell and build/taskwell-stub
# make test       every test; TESTS='suite/*' picks some, SANITIZE=1 runs them under ASan and UBSan,
#                 TEST_PGBOUNCER=1 through PgBouncer
# make lint       formatting, static analysis, the direction of includes, and circles between files
# make install    into PREFIX (/usr/local) under DESTDIR; make deb builds a Debian package
# make fuzz       each target of test/fuzz, briefly; FUZZ_SECONDS=600 goes on for longer, FUZZ=json picks some

BUILD := build$(if $(SANITIZE),/sanitize)

CFLAGS ?= -O2 -g
LIBRARIES := libevent_core libevent_extra libevent_openssl libpq libcurl openssl
# Members that an initializer leaves out are meant to be zero, and compilers differ on when to remark on that.
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wvla -Wundef -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers -Werror
HARDENING := $(if $(findstring _FORTIFY_SOURCE,$(CFLAGS) $(CPPFLAGS)),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2) \
	-fstack-protector-strong -fstack-clash-protection -fPIE
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -Og

SOURCE_FLAGS := -std=c11 -D_GNU_SOURCE -I. -Iworker $(WARNINGS) \
	$(patsubst -I%,-isystem%,$(shell pkg-config --cflags $(LIBRARIES)))
CODE_FLAGS := -pthread $(CFLAGS) $(if $(SANITIZE),$(SANITIZERS),$(HARDENING))
LINK_FLAGS := -pie -Wl,--as-needed,-z,relro,-z,now,-z,noexecstack $(LDFLAGS)
LDLIBS := $(shell pkg-config --libs $(LIBRARIES)) -lm

sources = $(sort $(foreach folder,$(1),$(wildcard $(addprefix $(folder)/,*.c */*.c */*/*.c))))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(call sources,$(1)))

EMBEDDED := $(sort $(wildcard sql/*/*.sql worker/console/* worker/api/*.json))
PRODUCT := $(call objects,master worker shm) $(BUILD)/obj/embedded.o

.PHONY: all fuzz fuzzers test clean
.DELETE_ON_ERROR:

all: $(BUILD)/taskwell $(BUILD)/taskwell-stub

$(BUILD)/libtaskwell.a: $(filter-out %/master/main.o,$(PRODUCT))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/taskwell: $(BUILD)/obj/master/main.o $(BUILD)/libtaskwell.a
$(BUILD)/taskwell-stub: $(call objects,test/stub) $(BUILD)/libtaskwell.a
$(BUILD)/unit-tests: $(call objects,test/unit) $(BUILD)/libtaskwell.a
$(BUILD)/%-tests: LDLIBS += -lcriterion

# Optimizing the tests would take longer than it saves.
$(call objects,test/unit test/system test/support): OPTIMIZATION := -O0 -U_FORTIFY_SOURCE

# System tests run the programs that lie beside them, so they need no sanitizer themselves.
ifdef SANITIZE
.PHONY: $(BUILD)/system-tests
$(BUILD)/system-tests:
	@$(MAKE) --no-print-directory SANITIZE= build/system-tests
	@mkdir -p $(@D) && cp -f build/system-tests $@
else
$(BUILD)/system-tests: $(call objects,test/system test/support) $(BUILD)/libtaskwell.a
endif

$(addprefix $(BUILD)/,taskwell taskwell-stub unit-tests $(if $(SANITIZE),,system-tests)):
	@echo "link $@"
	@$(CC) $(CODE_FLAGS) $(LINK_FLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "cc   $<"
	@$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CODE_FLAGS) $(OPTIMIZATION) -MMD -MP -c -o $@ $<

# The folders are prerequisites too, so that a removed file leaves the program.
$(BUILD)/obj/embedded.o: scripts/embed $(EMBEDDED) $(sort $(dir $(EMBEDDED)))
	@mkdir -p $(@D)
	@scripts/embed $(EMBEDDED) | $(CC) $(SOURCE_FLAGS) $(CODE_FLAGS) -xc -c -o $@ -

TESTS ?= *
SYSTEM_TESTS ?= $(TESTS)
# System tests mostly wait, so each core can bear three. The cap keeps within their PostgreSQL's connections.
JOBS ?= $(shell echo $$((3 * $$(nproc) < 12 ? 3 * $$(nproc) : 12)))
test: export ASAN_OPTIONS := abort_on_error=1
test: all $(BUILD)/unit-tests $(BUILD)/system-tests
	timeout 120 $(BUILD)/unit-tests --filter '$(TESTS)'
	timeout 900 $(BUILD)/system-tests --jobs $(JOBS) --filter '$(SYSTEM_TESTS)'

include scripts/lint/lint.mk scripts/package/package.mk

FUZZ ?= $(basename $(notdir $(wildcard test/fuzz/*.c)))
FUZZ_LIMIT := $(if $(FUZZ_SECONDS),-max_total_time=$(FUZZ_SECONDS),-seed=1 -runs=50000 -max_total_time=4)
fuzzers:
	@$(MAKE) --no-print-directory BUILD=build/fuzz CC=clang SANITIZE=1 CFLAGS='-g -fsanitize=fuzzer-no-link' \
		$(FUZZ:%=build/fuzz/fuzz-%)

fuzz: fuzzers
	@for name in $(FUZZ); do \
		mkdir -p build/fuzz/corpus/$$name; log=build/fuzz/$$name.log; \
		build/fuzz/fuzz-$$name $(FUZZ_LIMIT) -timeout=20 -artifact_prefix=build/fuzz/$$name- \
			build/fuzz/corpus/$$name test/fuzz/seeds/$$name 2>$$log || { tail -n 60 $$log; exit 1; }; \
		echo "fuzz $$name: $$(tail -n 1 $$log)"; \
	done

$(FUZZ:%=$(BUILD)/fuzz-%): $(BUILD)/fuzz-%: $(BUILD)/obj/test/fuzz/%.o $(call objects,worker/base worker/catalog worker/settings worker/task) \
		$(patsubst %,$(BUILD)/obj/worker/%.o,api/access api/query api/uri api/proof api/job_bodies api/resolution \
			http/chunks http/request action/signature action/response action/retry_after)
	@$(CC) $(CODE_FLAGS) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

clean:
	rm -rf build

-include $(patsubst %.o,%.d,$(call objects,master worker shm test))
