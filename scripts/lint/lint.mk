# Included by GNUmakefile. Each check is a target of its own, so they run side by side, and clang-tidy
# looks again only at what has changed.

C_FILES := $(shell find master worker shm test scripts -name '*.[ch]' -not -path '*/node_modules/*')
scripts_in = $(shell grep -rlI --exclude-dir=node_modules '^\#!.*$(1)' scripts test .ci)
files_named = $(shell find worker test scripts -name '$(1)' -not -path '*/node_modules/*')
PYTHON_FILES = $(sort $(call scripts_in,python) $(call files_named,*.py))
NODE_TOOLS := build/lint/node_modules/.bin

LINTS := lint-format lint-includes lint-circles lint-shell lint-python lint-js lint-lua lint-man lint-manual lint-tidy
.PHONY: lint $(LINTS)

lint:
	@$(MAKE) --no-print-directory --keep-going --output-sync -j$(shell nproc) $(LINTS)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-includes:
	@scripts/lint/includes

lint-circles: $(call objects,master worker shm)
	@scripts/lint/circles $(BUILD)/obj $(filter master/% worker/% shm/%,$(C_FILES))

lint-shell:
	@shellcheck --external-sources $(sort $(call scripts_in,sh$$) $(call files_named,*.bash))

lint-python:
	@$(if $(PYTHON_FILES),/usr/bin/flake8 --config scripts/lint/python.cfg $(PYTHON_FILES))
	@$(if $(PYTHON_FILES),/usr/bin/mypy --config-file scripts/lint/python.cfg $(PYTHON_FILES))

lint-js: $(NODE_TOOLS)
	@cp scripts/lint/eslint.config.mjs build/lint/
	@$(NODE_TOOLS)/eslint --config build/lint/eslint.config.mjs $(call files_named,*.js) $(call files_named,*.mjs)
	@$(NODE_TOOLS)/tsc --project scripts/lint/tsconfig.json

# Debian's ESLint is too old to parse today's JavaScript.
$(NODE_TOOLS): scripts/lint/package.json
	@mkdir -p build/lint
	@cp $< build/lint/
	@npm install --prefix build/lint --loglevel=error --ignore-scripts --no-audit --no-fund
	@touch $@

lint-lua:
	@luacheck --quiet --formatter plain --max-line-length 110 $(call files_named,*.lua)

lint-man:
	@! groff -man -ww -z scripts/package/taskwell.1 2>&1 | grep .

lint-manual:
	@scripts/lint/manual

lint-tidy: $(patsubst %.c,build/lint/%.tidy,$(filter %.c,$(C_FILES)))

# A third of the steps that the analyzer would spend on one function, which takes half the time.
ANALYSIS_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=75000

build/lint/%.tidy: %.c .clang-tidy test/.clang-tidy
	@mkdir -p $(@D)
	@$(CC) $(SOURCE_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) -Wno-everything -fno-caret-diagnostics $(ANALYSIS_BUDGET)
	@touch $@

-include $(patsubst %.c,build/lint/%.tidy.d,$(filter %.c,$(C_FILES)))
