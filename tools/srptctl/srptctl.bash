# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# bash completion for srptctl

# _srptctl_names disks|hosts|ports: prints one on each line.
_srptctl_names()
{
	local lio=/sys/kernel/config/target path name

	case $1 in
	disks)
		for path in "$lio"/core/*_[0-9]*/*/; do
			[[ ! -d $path ]] || basename -- "$path"
		done
		;;
	hosts)
		for path in "$lio"/srpt/*/*/acls/*; do
			[[ -r $path/tag ]] || continue
			read -r name <"$path/tag"
			printf '%s\n' "${name:-${path##*/}}"
		done
		;;
	ports)
		for path in /sys/class/infiniband/*/ports/*; do
			name=${path#/sys/class/infiniband/}
			[[ ! -d $path ]] || printf '%s\n' "${name/\/ports/}"
		done
		;;
	esac
}

# _srptctl_offer_names KIND CURRENT: compgen would expand what a name holds.
_srptctl_offer_names()
{
	local name

	while IFS= read -r name; do
		printf -v name %q "$name"
		[[ $name != "$2"* ]] || COMPREPLY+=("$name")
	done < <(_srptctl_names "$1" | sort -u)
}

# Prints the command and its operands so far, without options and their values.
_srptctl_operands()
{
	local word skip=

	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $skip || $word == -* ]] || printf '%s ' "$word"
		case $word in
		-[rics] | --root | --interval | --count | --sort | --size | --lun) skip=1 ;;
		--iops | --mbps | --depth | =) skip=1 ;;
		*) skip= ;;
		esac
	done
}

# _srptctl_options OPERANDS
_srptctl_options()
{
	case $1 in
	'') echo --json --root --help --version ;;
	'status '*) echo --json --root --help --watch --interval --count ;;
	'top '*) echo --json --root --help --interval --count --sort ;;
	'metrics '*) echo --root --help ;;
	'doctor '*) echo --json --root --help --quiet ;;
	'disk add '*) echo --help --dry-run --size --write-back ;;
	'map '*) echo --help --dry-run --lun --read-only --force ;;
	'host add '* | 'replace '*) echo --help --dry-run --force ;;
	'limit '*) echo --help --dry-run --iops --mbps --depth ;;
	'cluster create '*) echo --help --dry-run --state --drbd --shared --meta --volume ;;
	'restore '*) echo --help --dry-run --missing --wait ;;
	*) echo --help --dry-run ;;
	esac
}

_srptctl()
{
	local current=$2 previous=$3 operands words=

	COMPREPLY=()
	case $previous in
	-r | --root) compopt -o dirnames && return ;;
	-i | --interval | -c | --count | --size | --lun | --iops | --mbps | --depth) return ;;
	-s | --sort) words='host lun backstore iops mbps depth queue backend fabric p99 errors' ;;
	esac
	operands=$(_srptctl_operands)
	[[ $words ]] || case $current:$operands in
	-*) words=$(_srptctl_options "$operands") ;;
	*:) words='doctor status top metrics disk host map unmap resize limit block unblock
		drain undrain replace restore cluster' ;;
	*':disk ') words='add accept remove' ;;
	*':host ') words='add remove' ;;
	*':cluster ') words='create drbd pacemaker release' ;;
	*':disk add '?* | *':cluster create '?*) compopt -o default ;;
	*':disk accept ' | *':disk remove ' | *':map ' | *':unmap ' | *':resize ')
		_srptctl_offer_names disks "$current"
		;;
	*':map '* | *':unmap '* | *':host add ' | *':host remove ' | *':limit ' | *':block ' | \
		*':unblock ') _srptctl_offer_names hosts "$current" ;;
	*':drain ' | *':undrain ' | *':replace '*) _srptctl_offer_names ports "$current" ;;
	*) words=$(_srptctl_options "$operands") ;;
	esac
	[[ ! $words ]] || mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _srptctl srptctl
