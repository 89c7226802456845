# SPDX-License-Identifier: GPL-2.0
"""status, --watch, the command line, the terminal and what is installed."""

import json
import os
import pty
import re
import shutil
import subprocess

from tree import (ACL, CARD, FABRIC, GID, GUID, MODULE, PEER_GUID, PEER_ID, PORT,
                  SAVED, SERVICE, SOURCE, SRPTCTL, STATUS, TPG, TreeTest, account,
                  path_record, refusal, session)

HOSTILE = "\x1b]0;title\x07%s%n\udcff\x9b\r\nerror"
IDS = f"id_ext={SERVICE},ioc_guid={SERVICE}"


class Status(TreeTest):
    def login_line(self) -> str:
        return json.loads(self.output("status", "-j"))["exports"][0]["login"]

    def test_text_has_ports_exports_and_initiators(self) -> None:
        text = self.output("status")
        for words in ("Driver: srpt-ng 1.2.3",
                      "port 1: infiniband, Active, 56 Gb/sec (4X FDR), advert",
                      f"ib.{GID}: mlx4_0 port 1, enabled",
                      f"ACL ib.{PEER_ID}: 0=disk (rw)",
                      f"echo {self.login_line()} >",
                      f"{PEER_ID}: port GUID {PEER_GUID}",
                      "900 commands, 3.0 MB read, 5.0 MB written, 4 errors"):
            self.assertIn(words, text)

    def test_json_gives_guids_as_16_digits(self) -> None:
        for command in "status", "doctor":
            document = json.loads(self.output(command, "--json"))
            self.assertEqual([document["module"]["service_guid"],
                              document["ports"][0]["guid"],
                              document["exports"][0]["port_guid"],
                              document["initiators"][0]["port_guid"]],
                             [SERVICE, GUID, GUID, PEER_GUID])

    def test_the_login_line_has_the_service_id_in_use(self) -> None:
        self.port_status(service_id="1" * 16)
        self.assertEqual(self.login_line(),
                         f"{IDS},dgid={GID},pkey=ffff,service_id={'1' * 16}")

    def test_the_login_line_over_ethernet(self) -> None:
        self.use_ethernet(address="2001:db8::1")
        self.assertIsNone(self.login_line())
        self.put(f"{FABRIC}/discovery_auth/rdma_cm_port", 5555)
        self.assertEqual(self.login_line(), f"{IDS},dest=[2001:db8::1]:5555")
        self.put(f"{PORT}/gids/4", "0000:0000:0000:0000:0000:ffff:c000:0201")
        self.assertEqual(self.login_line(), f"{IDS},dest=192.0.2.1:5555")

    def test_the_login_line_asks_for_no_longer_ius_than_are_allowed(self) -> None:
        self.put(f"{MODULE}/parameters/srp_max_req_size", 8260)
        self.assertNotIn("max_it_iu_size", self.login_line())
        self.put(f"{MODULE}/parameters/srp_max_req_size", 4148)
        self.assertRegex(self.login_line(), ",max_it_iu_size=4148$")

    def test_the_login_line_has_the_extension_that_the_acl_needs(self) -> None:
        self.move(ACL, f"{TPG}/acls/0x00000000000000a5{PEER_GUID}")
        self.assertRegex(self.login_line(), ",initiator_ext=00000000000000a5$")

    def test_unknown_initiators_are_not_reported_as_none(self) -> None:
        self.remove(STATUS)
        self.assertIn("unknown: debugfs is not mounted", self.output("status"))

    def test_watch_gives_each_sessions_own_rates(self) -> None:
        def sample(step: int) -> None:
            self.put("next", "\n".join([
                session(id=2),
                session(commands=100 * step, read_bytes=4000 * step,
                        write_bytes=9000 * step)][::(-1) ** step]))
            self.move("next", f"{STATUS}/sessions")

        sample(1)
        with subprocess.Popen(self.command("status", "-wj", "-i", "0.05"),
                              stdout=subprocess.PIPE) as watch:
            assert watch.stdout
            watch.stdout.readline()
            sample(2)
            reports = (json.loads(line) for line in watch.stdout)
            report = next(report for report in reports
                          if report["initiators"][0]["id"] == 2)
            watch.kill()
        idle, busy = report["initiators"]
        self.assertEqual(idle["iops"], 0)
        for key, change in (("iops", 100), ("read_bytes_per_second", 4000),
                            ("write_bytes_per_second", 9000)):
            self.assertAlmostEqual(busy[key] * report["seconds"] / change, 1,
                                   delta=0.02)

    def test_watch_as_text(self) -> None:
        text = self.output("status", "--watch", "-i0.01", "--count=2")
        rows = re.findall(rf"{PEER_GUID} mlx4_0/1 +0 +0.0 +0.0 +4 +1  web1 mlx4_0\n", text)
        self.assertEqual(len(rows), 2, text)


class Terminal(TreeTest):
    def on_terminal(self, command: str, **environment: str) -> bytes:
        master, slave = pty.openpty()
        with subprocess.Popen(self.command(command), stdout=slave,
                              env={"TERM": "xterm", **environment}):
            os.close(slave)
            output = b""
            with open(master, "rb", buffering=0) as terminal:
                try:
                    while chunk := terminal.read(4096):
                        output += chunk
                except OSError:  # how Linux reports the end of a pty
                    pass
        return output

    def test_colour_only_on_a_terminal(self) -> None:
        for command in "doctor", "status":
            self.assertIn(b"\x1b[", self.on_terminal(command))
            self.assertNotIn(b"\x1b", self.on_terminal(command, NO_COLOR="1"))
            self.assertNotIn(b"\x1b", self.on_terminal(command, TERM="dumb"))
            self.assertNotIn("\x1b", self.output(command))

    def test_text_from_outside_stays_text(self) -> None:
        self.write(CARD, fw_ver=HOSTILE)
        self.write(STATUS, refusals=refusal(reason="malformed", text=HOSTILE),
                   sessions=session(address=HOSTILE, initiator_guid=HOSTILE),
                   paths=path_record(description=HOSTILE),
                   luns=account(backstore=f"iblock_0/{HOSTILE}", resets=1, failure_age=4000))
        for arguments in ("doctor", "doctor -j", "status", "status -j",
                          "status -wc1 -i.01", "status -jwc1 -i.01", "top -c1 -i.01",
                          "top -jc1 -i.01", "metrics"):
            text = self.output(*arguments.split())
            self.assertIn("x07%s%n", text)
            self.assertRegex(text, r"\A[ -~\n]*\Z")
            self.assertNotIn("\nerror", text)


class CommandLine(TreeTest):
    def options(self) -> list[str]:
        options = re.findall(r"-\w, (--\w+)", self.output("--help"))
        self.assertIn("--watch", options)
        return options

    def complete(self, line: str) -> list[str]:
        script = """. "$0"; COMP_WORDS=(srptctl "$@"); COMP_CWORD=$#
            _srptctl srptctl "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
            echo "${COMPREPLY[@]}" """
        return subprocess.check_output(
            ["bash", "-c", script, SOURCE / "srptctl.bash", *line.split(" ")],
            text=True).split()

    def test_bad_usage_says_what_is_wrong(self) -> None:
        for arguments, words in (("", "give one command"),
                                 ("docter", 'unknown command "docter"'),
                                 ("doctor --watch", "goes with status"),
                                 ("status -q", "goes with doctor"),
                                 ("status -i 2", "need --watch"),
                                 ("status -s lun", "goes with top"),
                                 ("top -s speed", 'p99, errors, not "speed"'),
                                 ("metrics -j", "--json goes with"),
                                 ("status -w -i 0,5", 'not "0,5"'),
                                 ("status -w -i nan", 'not "nan"'),
                                 ("status -w -c -1", 'not "-1"'),
                                 ("status -r /nonexistent", "No such file")):
            result = subprocess.run([SRPTCTL, *arguments.split()], text=True,
                                    capture_output=True, check=False)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertIn(words, result.stderr)

    def test_quiet_prints_only_what_needs_attention(self) -> None:
        self.assertEqual(self.output("doctor", "--quiet"), "")
        self.remove(SAVED)
        self.assertRegex(self.output("doctor", "-q"),
                         r"\Awarning +saved: .*\n( .*\n)+\n0 errors, 1 warning")
        findings = json.loads(self.output("doctor", "-qj"))["findings"]
        self.assertEqual([item["check"] for item in findings], ["saved"])

    def test_output_that_can_not_be_written_is_trouble(self) -> None:
        with open("/dev/full", "wb") as full:
            result = subprocess.run(self.command("status"), stdout=full,
                                    stderr=subprocess.PIPE, check=False)
        self.assertEqual((result.returncode, result.stderr),
                         (2, b"srptctl: can't write the output\n"))

    def test_it_changes_no_file(self) -> None:
        def snapshot() -> dict[str, int]:
            return {str(path): path.lstat().st_ctime_ns
                    for path in self.root.rglob("*")}

        before = snapshot()
        self.output("doctor")
        self.output("status")
        self.assertEqual(snapshot(), before)

    def test_completion_knows_every_option(self) -> None:
        self.assertEqual(self.complete("do"), ["doctor"])
        self.assertEqual(self.complete("doctor --w"), [])
        self.assertEqual({*self.complete("--"), *self.complete("status --"),
                          *self.complete("doctor --"), *self.complete("top --")},
                         set(self.options()))

    def test_completion_knows_every_command(self) -> None:
        commands = re.findall(r"^  ([a-z]+) ", self.output("--help"), re.MULTILINE)
        self.assertEqual(set(self.complete("")), {*commands, "unmap", "unblock", "undrain"})
        self.assertEqual(self.complete("disk r"), ["remove"])
        self.assertEqual(self.complete("map --lun 3 one --r"), ["--read-only"])

    def test_it_builds_and_installs_without_git(self) -> None:
        copy, stage = self.root / "copy/tools/srptctl", self.root / "stage"
        shutil.copytree(SOURCE, copy, ignore=shutil.ignore_patterns(
            "*.[od]", "srptctl"))
        self.put("copy/VERSION", "9.8.7")
        subprocess.run(["make", "-s", "-C", copy, "install", "CFLAGS=-O0",
                        f"DESTDIR={stage}", "PREFIX="], check=True,
                       env={"PATH": os.environ["PATH"]})
        self.assertEqual(
            subprocess.check_output([stage / "sbin/srptctl", "--version"]),
            b"srptctl 9.8.7\n")
        self.assertTrue(
            (stage / "share/bash-completion/completions/srptctl").exists())
        page = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou",
                               stage / "share/man/man8/srptctl.8"],
                              capture_output=True, check=True, text=True)
        self.assertEqual(page.stderr, "")
        for words in *self.options(), *self.complete(""), "srpt-ng 9.8.7":
            self.assertIn(words, page.stdout)
