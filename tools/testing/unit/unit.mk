# SPDX-License-Identifier: GPL-2.0

include tools/testing/unit/Makefile.pure

# MemorySanitizer, which finds uninitialised bytes, excludes AddressSanitizer.
build/unit/address: SANITIZERS := address,undefined
build/unit/memory: SANITIZERS := memory

build/unit/address build/unit/memory: $(UNIT)/main.c $(UNIT)/seeded.c \
		$(wildcard $(UNIT)/*_test.c) $(PURE_SOURCES) $(PURE_HEADERS) \
		$(PURE)/pr/rules.c $(PURE)/pr/rules.h $(PURE)/lio/plan.h \
		$(PURE)/disk/claim.c $(PURE)/disk/claim.h $(PURE_RBTREE) \
		| sanitizer-packages
	@mkdir -p $(@D)
	$(PURE_CC) -fsanitize=$(SANITIZERS) -o $@ $(filter %.c,$^)

.PHONY: sanitizer-packages unit

sanitizer-packages:
	@bash -c '. tools/testing/lab/host.sh; need_packages clang libclang-rt-dev'

unit: build/unit/address build/unit/memory ## Run the unit and property tests [SEED=1]
	$(PURE_RUN) build/unit/address
	$(PURE_RUN) build/unit/memory
