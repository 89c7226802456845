# SPDX-License-Identifier: GPL-2.0
#
# One fuzzer for each way by which outside bytes enter the module, checking the
# unit tests' properties. "make -j fuzz" runs them side by side, and
# "make fuzz-login" runs one. The corpus, the log and any failing input stay in
# build/fuzz/; give that input to the fuzzer to repeat a failure.

include tools/testing/unit/Makefile.pure

FUZZ_SECONDS ?= 600
FUZZERS := login command lists response mad names
fuzz_login := login
fuzz_command := iu table
fuzz_lists := cdb unmap lio_copy backend_copy
fuzz_response := response
fuzz_mad := mad
fuzz_names := guid target_name acl_name

$(FUZZERS:%=build/fuzz/%): build/fuzz/%: tools/testing/fuzz/fuzz.c \
		$(PURE_SOURCES) $(PURE_HEADERS) | sanitizer-packages
	@mkdir -p $@.corpus
	$(PURE_CC) -fsanitize=fuzzer,address,undefined \
		-DPROPERTIES='$(fuzz_$*:%=property_%,)' -o $@ $(filter %.c,$^)

.PHONY: fuzz $(FUZZERS:%=fuzz-%)

fuzz: $(FUZZERS:%=fuzz-%) ## Fuzz each entry point with libFuzzer [FUZZ_SECONDS=600]

$(FUZZERS:%=fuzz-%): fuzz-%: build/fuzz/%
	@$(PURE_RUN) $< -max_total_time=$(FUZZ_SECONDS) -len_control=0 \
		-max_len=$(if $(filter command,$*),4608,320) -use_value_profile=1 \
		-artifact_prefix=$<- $<.corpus 2>$<.log || { tail -n 50 $<.log; exit 1; }
	@echo "$*: $$(tail -n 1 $<.log)"
