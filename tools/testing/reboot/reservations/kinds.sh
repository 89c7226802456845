# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # machine and steps read the variables
#
# Each kind of ACL has a target of its own, on the Soft-RoCE device of its index.
# However a name is typed, targetcli saves and restores it as 32 lower-case digits.

readonly KINDS=('a port ID' 'a GID' 'an IPv4 address' 'demo mode')
readonly STATE=/etc/rtslib-fb-target SUITE_DIR=/srpt/tools/testing/selftests/srpt
