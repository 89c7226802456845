# SPDX-License-Identifier: GPL-2.0
"""The guests of a cluster, and the switch through which they reach only each other."""

import itertools
import os
import queue
import re
import socket
import subprocess
import threading
import time
from pathlib import Path
from typing import Callable, Iterator, Optional

NETWORKS = "srp", "drbd", "corosync", "quorum"
NUMBERS = {"gw1": 1, "gw2": 2, "host": 3}
LAB = Path(os.environ["LAB"])
SCRIPTS = Path("scripts")
PATIENCE = 240
# The module tells the console of each fence, at the level of a notice.
KERNEL_ARGUMENTS = "loglevel=6 systemd.show_status=0"

_script_numbers = itertools.count(1)
_started = time.monotonic()


class Failed(Exception):
    """Something that a test expected did not happen."""


def log(text: str) -> None:
    with open("events", "a", encoding="utf-8") as file:
        print(f"{time.strftime('%T')} {time.monotonic() - _started:6.1f} {text}", file=file)


def wait_for(what: str, condition: Callable[[], object], seconds: float = PATIENCE) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise Failed(f"timed out waiting for {what}")
        time.sleep(0.5)


def in_background(target: Callable, *arguments: object) -> None:
    threading.Thread(target=target, args=arguments, daemon=True).start()


def make_disk(name: str, size: int, file_system: bool = False) -> str:
    path = f"{name}.disk"
    with open(path, "wb") as file:
        file.truncate(size)
    if file_system:
        subprocess.run(["/usr/sbin/mke2fs", "-q", "-t", "ext4", path], check=True)
    return path


def start_switch() -> subprocess.Popen:
    """A QEMU with no machine has a hub for each network, and a socket for each cable."""
    options = []
    for (hub, network), name in itertools.product(enumerate(NETWORKS), NUMBERS):
        cable = f"{name}-{network}"
        options += ["-netdev", f"stream,id={cable},server=on,addr.type=unix,addr.path={cable}.jack",
                    "-netdev", f"hubport,id={cable}-port,hubid={hub},netdev={cable}"]
    with open("switch.log", "wb") as output:
        switch = subprocess.Popen([LAB / "qemu", "-machine", "none", "-nodefaults",
                                   "-display", "none", *options], stderr=output)
    wait_for("the switch", Path(f"{cable}.jack").exists)
    return switch


class Script:
    """One that is running in a guest."""

    def __init__(self, machine: str, text: str) -> None:
        self.name, self.text = f"{next(_script_numbers)}-{machine}", text
        self.status: queue.Queue[int] = queue.Queue()
        SCRIPTS.mkdir(exist_ok=True)
        (SCRIPTS / self.name).write_text(text + "\n")

    def finish(self, seconds: float = PATIENCE) -> tuple[int, str]:
        try:
            status = self.status.get(timeout=seconds)
        except queue.Empty:
            raise Failed(f"script {self.name} does not end: {self.text}") from None
        return status, (SCRIPTS / f"{self.name}.out").read_text(errors="replace").strip()

    def output(self, seconds: float = PATIENCE) -> str:
        status, output = self.finish(seconds)
        if status:
            raise Failed(f"script {self.name} ended with {status}: {self.text}\n{output}")
        return output


class Machine:
    """@cut_power is asked to carry out what this guest's fence agent wants."""

    def __init__(self, name: str, disks: list[str], cut_power: Callable[[str], bool]) -> None:
        self.name, self.address = name, f"198.18.0.{NUMBERS[name]}"
        self._disks = [make_disk(f"{name}-system", 64 << 20, True), *disks]
        self._cut_power = cut_power
        self._boots = itertools.count(1)
        self._scripts: dict[str, Script] = {}
        self._booted = threading.Event()
        self._qemu: Optional[subprocess.Popen] = None
        self._sockets: dict[str, socket.socket] = {}
        # These are the times at which it began to admit hosts as the active gateway, and ended.
        self.terms: list[list[float]] = []

    @property
    def is_on(self) -> bool:
        return bool(self._qemu) and self._qemu.poll() is None

    @property
    def is_active(self) -> bool:
        return bool(self.terms) and self.terms[-1][1] == float("inf")

    def _options(self, ends: dict[str, socket.socket]) -> list[str]:
        options = ["-device", "virtio-serial-pci", "-mon", "monitor"]
        for name, end in ends.items():
            options += ["-chardev", f"socket,id={name},fd={end.fileno()}"]
        for number, name in enumerate(("control", "power"), 1):
            options += ["-device", f"virtserialport,chardev={name},nr={number}"]
        for disk in self._disks:
            options += ["-drive", f"file={disk},format=raw,if=virtio,cache=unsafe,file.locking=off"]
        for index, network in enumerate(NETWORKS):
            options += [
                "-netdev", f"stream,id={network},addr.type=unix,"
                f"addr.path={self.name}-{network}.jack",
                "-device", f"virtio-net-pci,netdev={network},romfile=,"
                f"mac=02:00:00:00:0{index}:0{NUMBERS[self.name]}"]
        return options

    def power_on(self) -> None:
        guest = f"{self.name}.{next(self._boots)}"
        log(f"{guest} is powered on")
        Path(f"{guest}.job").write_text("exec /srpt/tools/testing/cluster/guest/serve\n")
        ends = {}
        for name in "control", "power", "monitor":
            self._sockets[name], ends[name] = socket.socketpair()
        self._booted.clear()
        self._qemu = subprocess.Popen(
            [LAB / "boot", guest,
             f"{KERNEL_ARGUMENTS} LAB_MACHINE={self.name} LAB_NUMBER={NUMBERS[self.name]}",
             *self._options(ends)], pass_fds=[end.fileno() for end in ends.values()],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        for end in ends.values():
            end.close()
        self._plug_all(False)
        in_background(self._read_console, self._qemu, guest)
        in_background(self._read_answers, self._sockets["control"])
        in_background(self._serve_fence_agent, self._sockets["power"])

    def await_boot(self) -> None:
        wait_for(f"{self.name} to boot", lambda: self._booted.is_set() or not self.is_on)
        if not self.is_on:
            raise Failed(f"{self.name} did not boot")

    def power_off(self) -> None:
        if self.is_on:
            self._qemu.kill()
            self._qemu.wait()
            log(f"{self.name} is powered off")
        self._end_term()

    def _end_term(self) -> None:
        if self.is_active:
            self.terms[-1][1] = time.monotonic()
            log(f"{self.name} is not active any more")

    def _read_console(self, qemu: subprocess.Popen, guest: str) -> None:
        with open(f"{guest}.console", "wb", buffering=0) as console:
            for line in qemu.stdout:
                console.write(line)
                if b"its role is active" in line and qemu.poll() is None:
                    self.terms.append([time.monotonic(), float("inf")])
                    log(f"{self.name} is active")
                elif re.search(rb"ib_srpt: target \S+ is fenced", line):
                    self._end_term()

    def _read_answers(self, control: socket.socket) -> None:
        for line in lines_of(control):
            name, status = line.split()
            if name == "boot":
                self._plug_all(True)
                self._booted.set()
            else:
                self._scripts.pop(name).status.put(int(status))

    def _serve_fence_agent(self, power: socket.socket) -> None:
        for victim in lines_of(power):
            log(f"{self.name} asks to fence {victim}")
            answer = b"off\n" if self._cut_power(victim) else b"failed\n"
            if self.is_on:
                power.sendall(answer)

    def tell_qemu(self, command: str) -> None:
        log(f"{self.name}: {command}")
        self._sockets["monitor"].sendall(f"{command}\n".encode())

    def plug(self, network: str, plugged: bool) -> None:
        self.tell_qemu(f"set_link {network} {'on' if plugged else 'off'}")

    def _plug_all(self, plugged: bool) -> None:
        """A guest that is booting or paused reads no packet, and would block the whole switch."""
        for network in NETWORKS:
            self.plug(network, plugged)

    def pause(self, paused: bool) -> None:
        self.tell_qemu("stop")
        self._plug_all(not paused)
        if not paused:
            self.tell_qemu("cont")

    def start(self, text: str) -> Script:
        script = Script(self.name, text)
        log(f"{script.name}: {text.splitlines()[0]}")
        self._scripts[script.name] = script
        self._sockets["control"].sendall(f"{script.name}\n".encode())
        return script

    def run(self, text: str, seconds: float = PATIENCE) -> str:
        return self.start(text).output(seconds)

    def until(self, condition: str, seconds: float = PATIENCE) -> None:
        self.run(f"set +o pipefail; until {condition}; do sleep 2; done", seconds)


def lines_of(connection: socket.socket) -> Iterator[str]:
    """A guest that loses its power may reset the connection."""
    try:
        yield from map(str.strip, connection.makefile(encoding="ascii"))
    except ConnectionResetError:
        pass
