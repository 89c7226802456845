#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The ABI entries and the reference page name what a running target has: no
# more and no less.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib.sh"
. "$SUITE_DIR/lib/manual.sh"

readonly ABI=$MANUAL/ABI/testing

# Prints each configfs entry as a regular expression, after "always", or after
# "sometimes" if it has a KernelVersion. No placeholder matches a name that LIO
# chose, which would hide a file that has no entry.
configfs_entries() {
	awk -v RS= '/^What:/ {
		for (i = 1; $i == "What:"; i += 2)
			print /\nKernelVersion:/ ? "sometimes" : "always", $(i + 1)
	}' "$ABI"/configfs-* | sed -E 's/<(target|acl)>/0x[0-9a-f]+/g; s/<tpg>/tpgt_1/
		s/<n>/[0-9]+/; s/<link>/(backstore|lun)/; s/<field>/[a-z_]+/'
}

every_file_has_an_entry() {
	configfs_entries | cut -d ' ' -f 2 >"$TMP/patterns"
	find "$SRPT" ! -type d >"$TMP/files"
	assert_eq "$(grep -vxEf "$TMP/patterns" "$TMP/files")" "" "what has no entry"
}

every_entry_has_a_file() {
	local when pattern paths count=0

	paths=$'\n'$(find "$SRPT")$'\n'
	while read -r when pattern; do
		[[ $when == sometimes || $paths =~ $'\n'$pattern$'\n' ]] ||
			fail "nothing matches the entry $pattern"
		((++count))
	done < <(configfs_entries)
	assert "$count > 0" "entries"
}

# The first column of the table in a debugfs file's entry.
documented_keys() {
	awk -v path="$STATUS/$1" '$1 == "What:" { wanted = $2 == path }
		/^\t\t=/ { table = !table; next }
		wanted && table && /^\t\t[a-z]/ { print $1 }' "$ABI/debugfs-ib_srpt"
}

debugfs_keys_match() {
	local path

	assert_eq "$(awk '$1 == "What:" { print $2 }' "$ABI/debugfs-ib_srpt" | sort)" \
		"$(printf '%s\n' "$STATUS"/*)" "the list of entries"
	for path in "$STATUS"/*; do
		assert_eq "$(sed -E 's/=[^ ]*//g; s/ /\n/g; q' "$path")" \
			"$(documented_keys "${path##*/}")" "the list of keys in $path"
	done
}

# defaults_match SECTION DIRECTORY: that table of the reference page has a row
# for each file, with its value.
defaults_match() {
	local name default names=()

	while read -r name default; do
		names+=("$2/$name")
		[[ $default == automatic ]] || assert_eq "$(<"$2/$name")" "$default" "$name"
	done < <(awk -v section="$1" '/^=+$/ { wanted = title == section } { title = $0 }
		wanted && /^``[a-z_]+``  *([0-9]+|automatic) / { gsub(/`/, ""); print $1, $2 }' \
		"$MANUAL/reference.rst" | sort)
	assert_eq "${names[*]}" "$(echo "$2"/*)" "the table's list"
}

rxe_up
load_target
add_tpg
run_case "the reference lists the parameters" defaults_match "Module parameters" "$PARAMETERS"
run_case "the reference lists the attributes" defaults_match "TPG attributes" "$TPG/attrib"

listen
assert_rejected 0x10001
export_lun
srp_login
run_case "every file in configfs has an ABI entry" every_file_has_an_entry
run_case "every ABI entry is in configfs" every_entry_has_a_file
run_case "the ABI entries list the keys in debugfs" debugfs_keys_match
