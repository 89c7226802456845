# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source-path=SCRIPTDIR
#
# Sourced first by every test. The tests take over LIO and ib_srp: they remove
# all SRP targets, backstores and SRP sessions of the machine that they run on.

SUITE_DIR=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")

. "$SUITE_DIR/lib/klog.sh"
. "$SUITE_DIR/lib/cases.sh"
. "$SUITE_DIR/lib/target.sh"
. "$SUITE_DIR/lib/rxe.sh"
. "$SUITE_DIR/lib/srp.sh"

# Back to no session, no export, no ib_srpt and no Soft-RoCE device.
reset_all() {
	srp_logout
	unload_target
	rxe_remove_all
}

# An interactive shell wants the helpers without the test harness.
if [[ $- != *i* ]]; then
	ktap_start
	defer reset_all
fi
