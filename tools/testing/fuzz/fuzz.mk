# SPDX-License-Identifier: GPL-2.0
#
# One fuzzer for each property of the unit tests. "make -j fuzz" runs them side
# by side, and "make fuzz-iu" runs one. The corpus, the log and any failing
# input stay in build/fuzz/; give that input to the fuzzer to repeat a failure.

include tools/testing/unit/Makefile.pure

FUZZ_SECONDS ?= 600
FUZZERS := $(shell sed -n 's/^int property_\(.*\)(.*);/\1/p' $(UNIT)/properties.h)

$(FUZZERS:%=build/fuzz/%): build/fuzz/%: tools/testing/fuzz/fuzz.c \
		$(PURE_SOURCES) $(PURE_HEADERS) | sanitizer-packages
	@mkdir -p $@.corpus
	$(PURE_CC) -fsanitize=fuzzer,address,undefined -DPROPERTY=property_$* \
		-o $@ $(filter %.c,$^)

.PHONY: fuzz $(FUZZERS:%=fuzz-%)

fuzz: $(FUZZERS:%=fuzz-%) ## Fuzz each parser with libFuzzer [FUZZ_SECONDS=600]

$(FUZZERS:%=fuzz-%): fuzz-%: build/fuzz/%
	@$(PURE_RUN) $< -max_total_time=$(FUZZ_SECONDS) -len_control=0 \
		-max_len=$(if $(filter iu table,$*),4608,320) -use_value_profile=1 \
		-artifact_prefix=$<- $<.corpus 2>$<.log || { tail -n 50 $<.log; exit 1; }
	@echo "$*: $$(tail -n 1 $<.log)"
