# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# bash completion for srptctl

_srptctl()
{
	local current=$2 previous=$3 words='--json --root --help'

	COMPREPLY=()
	case $previous in
	-r | --root)
		compopt -o dirnames
		return
		;;
	-i | --interval | -c | --count)
		return
		;;
	-s | --sort)
		words='host lun backstore iops mbps depth queue backend fabric p99 errors'
		mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
		return
		;;
	esac

	case " ${COMP_WORDS[*]:1:COMP_CWORD-1} " in
	*' status '*) words+=' --watch --interval --count' ;;
	*' top '*) words+=' --interval --count --sort' ;;
	*' metrics '*) words='--root --help' ;;
	*' doctor '*) words+=' --quiet' ;;
	*' restore '*) words=--missing ;;
	*' replace '*) words= ;;
	*) words+=' --version doctor status top metrics restore replace' ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _srptctl srptctl
