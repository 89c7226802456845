# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A script of the kind that the manual invites, with every command and option in it. Its
# list has each command's exit status and effect. Source this after lib/promise/interfaces.sh
# and lib/promise/stored_data.sh.

# Prints each host's port, state, limits and disks. The ports of the target are alike.
describe_exports() {
	srptctl status --json | jq -c '[.exports[] | .luns as $luns | .acls[] | [
		.tag, .name[-8:], (select(.blocked) | "blocked"), .limit_iops, .limit_mbps, .limit_depth,
		(.luns[] | .tpg_lun as $lun | ($luns[] | select(.lun == $lun).backstore) as $disk
		 | "\(.lun):\($disk | sub(".*/"; ""))\(if .read_only then ":ro" else "" end)")
		]] | unique'
}

# describe_change ARGUMENT...
describe_change() {
	local code=0

	srptctl "$@" &>"$TMP/said" </dev/null || code=$?
	((code == 0)) || note "srptctl $*: $(<"$TMP/said")"
	printf '%02d srptctl %s: exits with %d, vm1 has %d bytes, hosts %s\n' $((++step)) "$*" $code \
		"$(stat -c %s "$IMAGES/vm1.img")" "$(describe_exports)"
}

describe_changes() {
	local arguments

	while read -ra arguments; do
		describe_change "${arguments[@]}"
	done
}

describe_day_to_day() {
	describe_changes <<-END
		disk add vm1 $IMAGES/vm1.img --size 2M
		disk add vm2 $VOLUME
		host add web1 198.18.0.2 0x0002c90300a05de2
		host add esx1 fe80::2:c903:b1:7f31
		map vm1 esx1 web1
		map vm2 web1 --lun 3 --read-only
		map vm2 esx1 --dry-run
		map vm2 nobody
		resize vm1 3M
		resize vm2
		limit web1 --iops 5000 --mbps 200 --depth 32
		limit web1 --mbps none
		limit web1
		block esx1
		unblock esx1
		drain rxe1/1
		undrain srpt1
		replace fe80::2:c903:b1:7f31 fe80::2:c903:c4:1a21
		unmap vm2 web1
		disk remove vm2
		host remove esx1
	END
	clear_with_rtslib
	mv "$IMAGES"/{vm1.img,late} && touch "$IMAGES/vm1.img"
	describe_changes <<-END
		restore --boot
		restore --missing
	END
	mv "$IMAGES"/{late,vm1.img}
	describe_changes <<-END
		restore --missing vm1
		restore --missing --wait
	END
}

# The manual's later commands use the names in these two configurations.
describe_forming_a_cluster() {
	local create=(cluster create gw2 fe80::8 fe80::9 --state "$STATE" --volume "vm1=$VOLUME")

	describe_change "${create[@]}" --shared --dry-run
	describe_change "${create[@]}" --drbd 198.18.1.1 198.18.1.2 --meta "vm1=$META"
	srptctl cluster drbd | grep -Eo 'resource srpt\b|/dev/drbd100' | sed 's/^/cluster drbd: /'
	srptctl cluster pacemaker | grep -Eo 'id="srpt-storage"' | sed 's/^/cluster pacemaker: /'
	describe_json 'a gateway:' status | grep -E '[.]gateways[^=]*$'
	describe_change cluster release
}

list_srptctl_commands() {
	local step=0

	describe_day_to_day
	describe_forming_a_cluster
}
