# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the test and the recorder read INTERFACES
#
# Lists what the product offers to scripts, one fact on each line, with nothing
# in it that depends on the machine. promise/record saves these lists from a
# release, and promise_interfaces.sh looks for each saved line in today's.
# Source this after lib.sh and lib/admin.sh.

readonly INTERFACES=(parameters configfs debugfs tracepoints make_targets
	srptctl_usage srptctl_json)

# A target at its defaults with one refusal and one session, so that no list is empty.
set_up_interfaces() {
	hide_saved_config
	mkdir "$TMP/empty"
	rxe_up
	load_target
	# An export needs a listener, and starting one changes a parameter and two files.
	describe_parameters >"$TMP/parameters"
	backstore ramdisk disk0 1
	add_tpg
	add_lun 0
	add_acl
	describe_configfs >"$TMP/configfs"
	listen
	assert_refused "$NOT_SERVING"
	enable_tpg
	srp_login "$SMALL"
}

# list_interface NAME: one of INTERFACES.
list_interface() {
	"list_$1" | LC_ALL=C sort -u
}

# Prints "NAME MODE DEFAULT". A default that depends on the machine is given as its rule.
describe_parameters() {
	local ram_mb guid path value

	ram_mb=$(awk '$1 == "MemTotal:" { print int($2 / 1024) }' /proc/meminfo)
	guid=$(<"/sys/class/infiniband/$TARGET_DEVICE/node_guid")
	for path in "$PARAMETERS"/*; do
		value=$(<"$path")
		case ${path##*/}=$value in
		"max_buffer_mb=$((ram_mb / 8))") value=RAM/8 ;;
		"max_pool_mb=$((ram_mb / 16 < 1024 ? ram_mb / 16 : 1024))") value='min(RAM/16,1024)' ;;
		"srpt_service_guid=0x${guid//:/}") value=0xNODE-GUID ;;
		esac
		echo "${path##*/} $(stat -c %a "$path") $value"
	done
}

# Prints "PATH MODE DEFAULT". The pruned files are LIO's, and differ between kernels.
describe_configfs() {
	local path mode

	find "$SRPT" \( -name statistics -o -name param -o -name rtpi -o -name 'alua_*' \) -prune \
		-o -type f -printf '%P %m\n' |
		while read -r path mode; do
			echo "$path $mode $(<"$SRPT/$path")"
		done | sed -E "s/$TARGET/<target>/; s/$INITIATOR/<acl>/; s/(srpt-ng) [0-9].*/\1 VERSION/"
}

list_parameters() {
	cat "$TMP/parameters"
}

# rtslib parses an ACL's info file, so its wording during a session is listed too.
list_configfs() {
	cat "$TMP/configfs"
	sed -E 's/[0-9][0-9a-fx.]*/N/g; s|^|<acl>/info in a session: |' "$ACL/info"
}

# Each file's mode and keys, and the values of the keys that hold a fixed word.
list_debugfs() {
	local path

	for path in "$STATUS"/*; do
		echo "${path##*/} mode $(stat -c %a "$path")"
		tr ' ' '\n' <"$path" |
			sed -E "/^(link|discovery|cm|state|kind|reason)=/!s/=.*/=/; s/^/${path##*/} /"
	done
}

# Each event's fields, the keys of its text, and the names of its states.
list_tracepoints() {
	local event

	for event in /sys/kernel/tracing/events/srpt/*/; do
		event=${event%/}
		awk -v event="${event##*/}" -F '[:;]' '
			/^\tfield:/ && !/ common_/ { print event, "field", $2 }
			/^print fmt:/ {
				for (rest = $0; match(rest, /[a-z_]+=%|"[A-Z_]+"/);) {
					word = substr(rest, RSTART, RLENGTH)
					rest = substr(rest, RSTART + RLENGTH)
					print event, sub(/%/, "", word) ? "prints" : "state", word
				}
			}' "$event/format"
	done
}

list_make_targets() {
	make -s -C "$SUITE_DIR/../../../.." help | awk '{ print $1 }'
}

# describe_run ARGUMENT...: how srptctl exits, and what kind of output it gives.
describe_run() {
	local code=0 output=nothing count

	env -C "$TMP" srptctl "$@" >"$TMP/output" 2>/dev/null || code=$?
	if [[ -s $TMP/output ]]; then
		output=text
		! count=$(grep -c '^{' "$TMP/output") || output="$count JSON"
	fi
	echo "srptctl${*:+ $*}: exits with $code, prints $output"
}

# with_an_error COMMAND...: beside a second target, whose port does not exist.
with_an_error() {
	local dir=$SRPT/0x${LINK_LOCAL}0002c90300a05de1

	mkdir -p "$dir/tpgt_1"
	"$@"
	rmdir "$dir/tpgt_1" "$dir"
}

list_srptctl_usage() {
	local arguments code=0

	while read -ra arguments; do
		describe_run "${arguments[@]}"
	done <<-'END'
		--help
		-h
		--version
		-V
		doctor
		doctor --json
		doctor -j
		doctor --root empty
		status
		status --json
		-j status
		status -r empty
		status --watch --count 1
		status --watch --json --interval 0.01 --count 2
		status -w -j -i 0.01 -c 3

		no-such-command
		status --no-such-option
		status --root no-such-directory
		status --watch --root empty
		status --watch --count 0
		status --watch --interval 0
	END
	with_an_error describe_run doctor | sed 's/^/with an error, /'
	with_an_error describe_run status | sed 's/^/with an error, /'
	srptctl status >/dev/full 2>/dev/null || code=$?
	echo "srptctl status >/dev/full: exits with $code"
}

# describe_json LABEL ARGUMENT...: each key's path and type, and the values of the
# keys that hold a fixed word. The exit status belongs to list_srptctl_usage.
describe_json() {
	{ srptctl --json "${@:2}" || (($? == 1)); } | jq -r --arg name "$1" '
		paths as $path | getpath($path) as $value
		| ($path | map(if type == "number" then "[]" else "." + . end) | add) as $key
		| "\($name) \($key) \($value | type)",
		  (select($path[-1] | IN("schema", "driver", "link", "state", "cm", "check", "host"))
		   | "\($name) \($key) = \($value)")'
}

# An empty root has no module and no card, which shows the keys that can be null.
list_srptctl_json() {
	describe_json status status
	describe_json status status --root "$TMP/empty"
	describe_json watch status --watch --interval 0.01 --count 1
	with_an_error describe_json doctor doctor
	describe_json doctor doctor --root "$TMP/empty"
}
