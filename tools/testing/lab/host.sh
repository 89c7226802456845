# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What every lab script needs from the host: the cache, packages, Debian's
# mirrors, and a share of the CPUs for a guest.

LAB=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/srpt-ng
export LAB CACHE
SLOTS=()

say() {
	echo "lab: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# digest WORD...: a short name for a cache entry made from these inputs.
digest() {
	sha256sum <<<"$*" | cut -c1-12
}

# The lab installs with apt, and runs Debian's amd64 programs in roots of its own.
check_host() {
	local system lacks=()

	# shellcheck source=/dev/null
	system=$(. /etc/os-release && echo "${ID:-} ${VERSION_ID:-}")
	[[ $HOSTTYPE == x86_64 ]] || lacks+=("an x86-64 CPU")
	[[ $system == 'debian 1'[23] ]] || lacks+=("Debian 12 or 13, as it is $system")
	unshare --user true 2>/dev/null || lacks+=("the right to make user namespaces")
	((${#lacks[@]})) || return 0
	printf 'lab: this host lacks %s\n' "${lacks[@]}" >&2
	die "use a virtual machine with Debian 12 or 13; installing the driver needs none of this"
}

# need_packages NAME...: the only place where the lab uses sudo.
need_packages() {
	local name missing=() sudo=()

	check_host
	for name; do
		[[ $(dpkg-query -Wf '${Status}' "$name" 2>/dev/null) == *'ok installed'* ]] ||
			missing+=("$name")
	done
	((${#missing[@]})) || return 0
	((EUID == 0)) || sudo=(sudo)
	say "installing missing host packages: ${missing[*]}"
	# One unreachable third-party source must not stop the installation.
	"${sudo[@]}" flock /var/lib/apt apt-get -qq update >&2 || true
	"${sudo[@]}" flock /var/lib/apt env DEBIAN_FRONTEND=noninteractive apt-get -qq \
		-o DPkg::Lock::Timeout=600 install --no-install-recommends "${missing[@]}" >/dev/null ||
		die "as root, run: apt-get install ${missing[*]}"
}

# apt_mirror PATTERN: where the host's apt gets the Debian release that matches.
apt_mirror() {
	# shellcheck disable=SC2016 # apt expands the fields
	apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		awk -v release="$1" '$1 ~ release && $2 ~ /debian/ && !seen++ { print $2 }'
}

# apt_sources SUITE: lines for sources.list.
apt_sources() {
	local main security

	main=${SRPT_DEBIAN_MIRROR:-$(apt_mirror '^(bookworm|trixie|forky|sid|[a-z]*stable)$')}
	[[ $main ]] || die "apt has no Debian source; set SRPT_DEBIAN_MIRROR to a mirror's URL"
	security=$(apt_mirror '-security$')
	echo "deb $main $1 main"
	echo "deb ${security:-${main%/}-security} $1-security main"
	echo "deb $main $1-backports main contrib"
}

# cached DIR COMMAND...: unless DIR exists, run COMMAND with one more argument,
# an empty directory that becomes DIR. Concurrent callers wait for the first.
cached() {
	local dir=$1 lock

	shift
	[[ ! -d $dir ]] || return 0
	mkdir -p "${dir%/*}"
	exec {lock}>"$dir.lock"
	flock "$lock"
	if [[ ! -d $dir ]]; then
		rm -rf "$dir.partial"
		mkdir "$dir.partial"
		"$@" "$dir.partial"
		mv "$dir.partial" "$dir"
	fi
	exec {lock}>&-
}

# Its first start installs QEMU, which must not count against a guest's time.
prepare_qemu() {
	"$LAB/qemu" -version >/dev/null
}

# /dev/kvm can exist and open on a nested host, and then hang the guest.
accelerator() {
	if [[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
		echo kvm
	else
		echo tcg
	fi
}

# take_slots COUNT: wait in line for that many of the machine's slots, one per CPU,
# and hold them until this shell exits. More emulated CPUs than real ones make every
# test time out. Nobody waits with a slot in hand but the head of the line, so there
# can be no deadlock: any that this shell holds are given up first.
take_slots() {
	local dir=/tmp/srpt-ng-slots count queue slot i

	for slot in "${SLOTS[@]}"; do
		exec {slot}<&-
	done
	SLOTS=()
	count=$(nproc)
	for ((i = 0; i < count; i++)); do
		(umask 0 && mkdir -p "$dir/$i")
	done
	exec {queue}<"$dir"
	flock "$queue"
	for ((i = 0; ${#SLOTS[@]} < $1 && ${#SLOTS[@]} < count; i++)); do
		exec {slot}<"$dir/$((i % count))"
		if flock -w 0.2 "$slot"; then
			SLOTS+=("$slot")
		else
			exec {slot}<&-
		fi
	done
	exec {queue}<&-
}
