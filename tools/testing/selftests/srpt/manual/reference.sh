#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The ABI entries and the reference page name what a running target has: no
# more and no less.
. "$(dirname "$0")/../lib.sh"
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
	assert_eq "$(grep -vxEf "$TMP/patterns" "$TMP/files" || (($? == 1)))" "" "what has no entry"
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

# table SECTION: prints the name, default and range in each row of that table of the
# reference page. The range ends where the table's rule says that its column does.
table() {
	awk -v section="$1" '/^=+$/ { wanted = title == section } { title = $0 }
		wanted && /^=+ =/ { width = length($1 $2 $3) + 2 }
		wanted && width && /^``[a-z_]+``  *([0-9]+|automatic|none) / {
			row = substr($0, 1, width)
			gsub(/`/, "", row)
			print row
		}' "$MANUAL/reference.rst" | sort
}

# defaults_match SECTION DIRECTORY: the table has a row for each file, with its value.
defaults_match() {
	local name default names=()

	while read -r name default _; do
		names+=("$2/$name")
		[[ $default == automatic ]] || assert_eq "$(<"$2/$name")" "$default" "$name"
	done < <(table "$1")
	assert_eq "${names[*]}" "$(echo "$2"/*)" "the table's list"
}

# edges RANGE: prints the least and the greatest value, then one beyond each.
edges() {
	local range=${1// MiB/<<20} least most zeros

	if [[ $range =~ ^([0-9<]+)\ (to|or)\ ([0-9<]+)$ ]]; then
		least=$((BASH_REMATCH[1])) most=$((BASH_REMATCH[3]))
		echo "$least $most $((least - 1)) $((most + 1))"
	elif [[ $range =~ ^([0-9]+)\ hex\ digits$ ]]; then
		printf -v zeros '%0*d' "${BASH_REMATCH[1]}" 0
		echo "0x${zeros%0}1 0x${zeros//0/f} -1 0x1$zeros"
	else
		fail "the range '$1' has no known form"
	fi
}

# table_edges SECTION: prints each row's name before the edges of its range. A setting
# that is text has only its words.
table_edges() {
	local name range

	table "$1" | while read -r name _ range; do
		if [[ $range == 'none, all' ]]; then
			echo "$name none all 0 1"
		else
			echo "$name $(edges "$range")"
		fi
	done
}

# loads_with PARAMETER=VALUE...
loads_with() {
	local setting

	load_target "$@"
	for setting; do
		assert_eq "$(<"$PARAMETERS/${setting%=*}")" "${setting#*=}" "${setting%=*}"
	done
	unload_target
}

parameter_ranges_match() {
	local name least most below above all_least=() all_most=()

	defer unload_target
	while read -r name least most below above; do
		all_least+=("$name=$least") all_most+=("$name=$most")
		assert_fails modprobe ib_srpt "$name=$below"
		assert_fails modprobe ib_srpt "$name=$above"
	done < <(table_edges "Module parameters")
	assert "${#all_least[@]} > 0" "rows"
	loads_with "${all_least[@]}"
	loads_with "${all_most[@]}"
}

attribute_ranges_match() {
	local name least most below above value count=0

	defer unload_target
	load_target
	add_tpg
	while read -r name least most below above; do
		for value in "$least" "$most"; do
			put "$TPG/attrib/$name" "$value"
			assert_eq "$(<"$TPG/attrib/$name")" "$value" "$name"
		done
		assert_fails put "$TPG/attrib/$name" "$below"
		assert_fails put "$TPG/attrib/$name" "$above"
		((++count))
	done < <(table_edges "TPG attributes")
	assert "$count > 0" "rows"
}

rxe_up
run_case "the parameters have the reference's ranges" parameter_ranges_match
run_case "the attributes have the reference's ranges" attribute_ranges_match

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
