# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the tests and the recorder read the variables
#
# Lists what the product offers to scripts, one fact on each line, with nothing in it
# that depends on the machine. promise/record saves the lines that a release's manual
# documents, and the tests look for each saved line in today's list.
# Source this after lib.sh and lib/commands.sh.

readonly INTERFACES=(parameters configfs debugfs tracepoints make_targets installed_files
	srptctl_usage srptctl_json metrics agent)
readonly TREE=$SUITE_DIR/../../../..

# A target at its defaults with one refusal and one session, so that no list is empty.
set_up_interfaces() {
	hide_saved_config
	mkdir "$TMP/empty"
	rxe_up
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
	round_trip "$DISK" 4
}

# list_interface NAME
list_interface() {
	"list_$1" | LC_ALL=C sort -u
}

# still_offered RECORDED-LIST
still_offered() {
	local lost

	[[ -s $1 ]] || fail "$1 is missing or empty"
	list_interface "${1##*/}" >"$TMP/today"
	lost=$(LC_ALL=C comm -23 "$1" "$TMP/today")
	[[ -z $lost ]] || fail "gone or changed:"$'\n'"$lost"
}

# describe_load PARAMETER=VALUE...
describe_load() {
	local name

	load_target "$@"
	for name in "${@%=*}"; do
		echo "$name takes $(<"$PARAMETERS/$name")"
	done
	unload_target
}

# It leaves the module loaded. A default that depends on the machine is given as its rule.
describe_parameters() {
	local ram_mb guid path value

	describe_load srp_max_req_size=996 srpt_srq_size=4 max_io_size=1048576 max_channels=1 \
		max_initiator_channels=1 max_half_open=1 login_timeout=1 link_timeout=0 \
		max_buffer_mb=1 max_pool_mb=0 slow_disk_us=0 srpt_service_guid=0002c90300a05de0
	describe_load srp_max_req_size=1048576 srpt_srq_size=65535 max_io_size=268435456 \
		max_channels=65535 max_initiator_channels=65535 max_half_open=65535 \
		login_timeout=3600 link_timeout=86400 max_buffer_mb=1048576 max_pool_mb=1048576 \
		slow_disk_us=60000000 rdma_cm_port=65535
	load_target
	ram_mb=$(awk '$1 == "MemTotal:" { print int($2 / 1024) }' /proc/meminfo)
	guid=$(<"/sys/class/infiniband/$TARGET_DEVICE/node_guid")
	for path in "$PARAMETERS"/*; do
		value=$(<"$path")
		case ${path##*/}=$value in
		"max_buffer_mb=$((ram_mb / 8))") value=RAM/8 ;;
		"max_pool_mb=$((ram_mb / 16 < 1024 ? ram_mb / 16 : 1024))") value='min(RAM/16,1024)' ;;
		"srpt_service_guid=0x${guid//:/}") value=0xNODE-GUID ;;
		esac
		echo "${path##*/} is $value"
		[[ $(stat -c %A "$path") != -?w* ]] || echo "${path##*/} is live"
	done
}

# describe_range FILE LEAST MOST: it leaves the default in place.
describe_range() {
	local default value

	default=$(<"$1")
	for value in "${@:2}"; do
		put "$1" "$value"
		echo "${1#"$SRPT"/} takes $(<"$1")"
	done
	put "$1" "$default"
}

# The pruned files are LIO's, and differ between kernels.
describe_configfs() {
	local path mode

	{
		find "$SRPT" \( -name statistics -o -name param -o -name rtpi -o -name 'alua_*' \) \
			-prune -o -type f -printf '%P %M\n' |
			while read -r path mode; do
				echo "$path reads '$(<"$SRPT/$path")'"
				[[ $mode != -?w* ]] || echo "$path is writable"
			done
		describe_range "$TPG/attrib/srp_max_rdma_size" 65536 16777216
		describe_range "$TPG/attrib/srp_max_rsp_size" 40 1024
		describe_range "$TPG/attrib/srp_sq_size" 4 65535
		describe_range "$TPG/role" active standby peer
		describe_range "$ACL/attrib/limit_iops" 20 10000000
		describe_range "$ACL/attrib/limit_mbps" 10 10000000
		describe_range "$ACL/attrib/limit_depth" 1 10000000
	} | sed -E "s/$TARGET/<target>/; s/$INITIATOR/<acl>/; s/(srpt-ng) [0-9][^']*/\1 VERSION/"
}

list_parameters() {
	cat "$TMP/parameters"
}

# rtslib parses an ACL's info file, so its wording during a session is listed too.
list_configfs() {
	cat "$TMP/configfs"
	sed -E 's/[0-9][0-9a-fx.]*/N/g; s|^|<acl>/info in a session: |' "$ACL/info"
}

# Each file's keys, and the values of the keys that hold a fixed word.
list_debugfs() {
	local path

	for path in "$STATUS"/*; do
		tr ' ' '\n' <"$path" |
			sed -E "/^(link|discovery|cm|state|kind|reason|now)=/!s/=.*/=/; s/^/${path##*/} /"
	done
}

list_tracepoints() {
	find /sys/kernel/tracing/events/srpt -mindepth 1 -type d -printf '%f\n'
}

list_make_targets() {
	make -s -C "$TREE" help | awk '{ print $1 }'
}

list_installed_files() {
	make -s -C "$TREE/tools/srptctl" -o all install DESTDIR="$TMP/installed" PREFIX=/usr
	find "$TMP/installed" ! -type d -printf '/%P\n'
}

# describe_run ARGUMENT...: how srptctl exits and, unless it gives up, what it prints.
describe_run() {
	local code=0 output=nothing count

	env -C "$TMP" srptctl "$@" >"$TMP/output" 2>/dev/null </dev/null || code=$?
	if [[ -s $TMP/output ]]; then
		output=text
		! count=$(grep -c '^{' "$TMP/output") || output="$count JSON"
	fi
	((code != 2)) || output=
	echo "srptctl${*:+ $*}: exits with $code${output:+, prints $output}"
}

# with_an_error COMMAND...: beside a second target, whose port does not exist.
with_an_error() {
	local dir=$SRPT/0x${LINK_LOCAL}0002c90300a05de1

	mkdir -p "$dir/tpgt_1"
	"$@"
	rmdir "$dir/tpgt_1" "$dir"
}

list_srptctl_usage() {
	local arguments column code=0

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
		doctor --quiet --json
		doctor -q -j
		doctor --root empty
		status
		status --json
		status -r empty
		status --watch --count 1
		status --watch --json --interval 0.01 --count 2
		status -w -j -i 0.01 -c 3
		top --interval 0.01 --count 1
		top -j -i 0.01 -c 2 -s iops
		metrics

		no-such-command
		status --no-such-option
		status --root no-such-directory
		status --watch --root empty
		status --watch --count 0
		status --watch --interval 0
	END
	for column in host lun backstore iops mbps depth queue backend fabric p99 errors; do
		describe_run top --json --interval 0.01 --count 1 --sort $column
	done
	with_an_error describe_run doctor | sed 's/^/with an error, /'
	with_an_error describe_run status | sed 's/^/with an error, /'
	srptctl status >/dev/full 2>/dev/null || code=$?
	echo "srptctl status >/dev/full: exits with $code"
}

# describe_json LABEL ARGUMENT...: each key's path, its type if it is known, and its value
# if that is a fixed word. The exit status belongs to list_srptctl_usage.
describe_json() {
	{ srptctl "${@:2}" --json || (($? == 1)); } | jq -r --arg name "$1" '
		paths as $path | select($path[-1] | type == "string") | getpath($path) as $value
		| ($path | map(if type == "number" then "[]" else "." + . end) | add) as $key
		| "\($name) \($key)",
		  (select($value != null or ($key | IN(".initiators_unknown", ".stalled_path")))
		   | "\($name) \($key) \($value | type)"),
		  (select($key | test("^.schema$|driver$|role$|cm$|level$|check$|cure...host$"))
		   | "\($name) \($key) = \($value)")'
}

# An empty root has no module and no card.
list_srptctl_json() {
	describe_json status status
	describe_json status status --root "$TMP/empty"
	describe_json watch status --watch --interval 0.01 --count 1
	describe_json top top --interval 0.01 --count 1
	with_an_error describe_json doctor doctor
	describe_json doctor doctor --root "$TMP/empty"
}

# Each metric's type and labels, and the values of the labels that hold a fixed word.
list_metrics() {
	srptctl metrics | awk -F '[{,}]' '
		sub(/^# TYPE /, "")
		/^srpt_[a-z_]*[{]/ {
			for (i = 2; i < NF; i++) {
				if ($i !~ /^(class|stage)=/)
					sub(/=.*/, "=", $i)
				print $1, $i
			}
		}'
}

# A cluster's configuration names the agent's actions, and gives it no parameter.
list_agent() {
	"$TREE/tools/srptctl/srpt-gateway" meta-data | python3 -c '
import sys
from xml.etree.ElementTree import parse

agent = parse(sys.stdin).getroot()
print("is called", agent.get("name"))
print("requires the parameters", [each.get("name") for each in agent.iter("parameter")
                                  if each.get("required") == "1"])
for action in agent.iter("action"):
    print("has the action", action.get("name"))'
}
