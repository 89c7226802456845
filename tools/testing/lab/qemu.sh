# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Boot a guest. It has no network but what its caller adds; it shares RUN_DIR with the host as /out, and
# runs the script NAME.job that it finds there.

# Seconds that a guest may take beyond what it has announced in NAME.allowance.
readonly GRACE=150

# Among a guest's kernel arguments, this asks for parallel CPUs as -P does.
readonly PARALLEL_MARK=LAB_PARALLEL=1

# is_parallel KERNEL-ARGUMENTS
is_parallel() {
	((!ICOUNT)) && { ((PARALLEL)) || [[ " $1 " == *" $PARALLEL_MARK "* ]]; }
}

# guest_threads KERNEL-ARGUMENTS: how many slots such a guest takes.
guest_threads() {
	if is_parallel "$1"; then
		echo "$CPUS"
	else
		echo 1
	fi
}

# cpu_options single|multi
cpu_options() {
	if ((ICOUNT)); then
		# With fast string operations, clearing a page counts as 4096 instructions.
		echo -accel tcg -cpu max,-erms,-fsrm,-fsrs,-fzrm,-fsrc -icount shift=0,sleep=off
	elif [[ $(accelerator) == kvm ]]; then
		echo -accel kvm -cpu host
	else
		# Later models make the guest choose vector code, which emulates slowly.
		echo -accel "tcg,thread=$1" -cpu Nehalem
	fi
}

# An emulated TSC is the host's, and a guest on a busy host can measure it so
# badly that its clock runs thirty times too fast. BogoMIPS is twice its MHz.
tsc_argument() {
	((!ICOUNT)) && [[ $(accelerator) == tcg && $HOSTTYPE == x86_64 ]] || return 0
	awk '/^bogomips/ { printf "tsc_early_khz=%d", $3 * 500; exit }' /proc/cpuinfo
}

# iommu_options KERNEL-ARGUMENTS: the software card does its DMA as the test device.
iommu_options() {
	[[ $1 != *intel_iommu=on* ]] || echo -device intel-iommu,intremap=off -device pci-testdev
}

# qemu NAME KERNEL-ARGUMENTS SERIAL-BACKEND [OPTION...]: paths are relative to RUN_DIR.
qemu() {
	local cpu iommu append="console=ttyS0 loglevel=5 panic=-1 oops=panic log_buf_len=4M"
	local threads=single

	! is_parallel "$2" || threads=multi
	[[ ! $2 =~ LAB_MEMORY=([0-9]+) ]] || MEMORY=${BASH_REMATCH[1]}
	append+=" mitigations=off nokaslr no_timer_check tsc=reliable cryptomgr.notests"
	# QEMU translates a library anew for each address, which triples the cost of a process.
	append+=" norandmaps"
	read -ra cpu < <(cpu_options "$threads")
	read -ra iommu <<<"$(iommu_options "$2 $KERNEL_ARGS")"
	cd "$RUN_DIR" || exit
	exec "$LAB/qemu" -machine q35,sata=off,smbus=off "${cpu[@]}" "${iommu[@]}" \
		-smp "$CPUS" -m "$MEMORY" -nodefaults -nic none -display none -no-reboot \
		-kernel "$KERNEL_IMAGE" -initrd "$BOOT_DIR/initrd" \
		-append "$append $(tsc_argument) $2 $KERNEL_ARGS LAB_GUEST=$1" \
		-drive "file=$ROOT_IMAGE,format=raw,if=virtio,snapshot=on" \
		-drive file=srpt.img,format=raw,if=virtio,snapshot=on \
		${KEPT_DISK:+-drive "file=$KEPT_DISK,format=raw,if=virtio,cache=unsafe"} \
		-virtfs local,path=.,mount_tag=out,security_model=none \
		-chardev "$3,id=serial" -serial chardev:serial "${@:4}"
}

# watch NAME PID: kill a guest that is too dead to time itself out.
watch() {
	local file=$RUN_DIR/$1.allowance

	while sleep 2 && [[ -d /proc/$2 ]]; do
		((EPOCHSECONDS > $(stat -c %Y "$file") + $(<"$file") + GRACE)) || continue
		say "$1 has stopped responding"
		kill -KILL "$2"
	done
}

# boot NAME KERNEL-ARGUMENTS: copies the job's output to stdout as it appears.
boot() (
	local base=$RUN_DIR/$1 pid

	echo 0 >"$base.allowance"
	: >"$base.out"
	qemu "$1" "$2" "file,path=$1.console" </dev/null &
	pid=$!
	trap 'jobs -p | xargs -r kill 2>/dev/null || true' EXIT
	watch "$1" "$pid" &
	tail -n +1 -s 0.2 -f --pid="$pid" "$base.out" &
	wait "$pid" $! || true
)

# boot_interactive NAME
boot_interactive() (
	qemu "$1" LAB_TERMINAL=1 stdio,signal=off
)

# show_console NAME: the last words of a guest that died.
show_console() {
	tail -n 120 "$RUN_DIR/$1.console" | tr -d '\r' | sed 's/^/# console: /'
}
