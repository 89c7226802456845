# SPDX-License-Identifier: GPL-2.0
#
# For this directory as tools/testing/selftests/srpt of a kernel tree. In this
# repository, "make selftest" at the top level runs the tests in guests.

TEST_PROGS := $(filter-out lib/%,$(wildcard */*.sh))
TEST_FILES := settings lib.sh $(patsubst %/,%,$(wildcard */))

include ../lib.mk
