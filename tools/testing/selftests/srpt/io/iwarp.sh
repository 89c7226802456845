#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: debug-only fault
#
# iWARP, whose RDMA READs need a memory region at the target too. Debian's
# kernels have no siw.
. "$(dirname "$0")/../lib.sh"

# In the place of the Soft-RoCE device, on its interface and addresses.
siw_up() {
	rxe_up
	rxe_down
	modprobe siw
	rdma link add siw0 type siw netdev srpt0
	defer rdma link delete siw0
	defer srp_logout
	use_ports siw0 1 siw0 1
}

random_io() {
	verify_io "$DISK" --bsrange=512-1m --size=8m
	dd if="$DISK" bs=1M iflag=direct status=none | cmp - "$BACKING"
	assert_no_recovery
}

siw_up
export_lun fileio 8
srp_login "ch_count=2,$LARGE_IO"
run_case "I/O from 512 B to 1 MiB verifies over siw" random_io
