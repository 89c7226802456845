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
	esac

	case " ${COMP_WORDS[*]:1:COMP_CWORD-1} " in
	*' status '*) words+=' --watch --interval --count' ;;
	*' doctor '*) words+=' --quiet' ;;
	*' restore '*) words=--missing ;;
	*' replace '*) words= ;;
	*) words+=' --version doctor status restore replace' ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _srptctl srptctl
