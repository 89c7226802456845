# SPDX-License-Identifier: GPL-2.0
"""Names, sizes and GIDs as people type them, and the lines that they get back."""

from __future__ import annotations

import contextlib
import ipaddress
import re
import shlex
import sys
import unicodedata
from fractions import Fraction
from typing import NoReturn, Optional, TextIO

UNITS = "KMGTPE"
MIN_SIZE, MAX_SIZE = 1 << 20, (1 << 63) - 4096
SECTOR, PAGE = 512, 4096
GUID_DIGITS = 16
LINK_LOCAL = "fe80000000000000"
IPV4_PREFIX = "00000000000000000000ffff"


class Refused(Exception):
    """What was asked can't be done safely."""


def refuse(reason: str) -> NoReturn:
    raise Refused(reason)


def say(text: str, file: Optional[TextIO] = None) -> None:
    """Print a line in which no name can drive the terminal."""
    print("".join(char if char.isprintable() else ascii(char)[1:-1] for char in text),
          file=file, flush=True)


def complain(text: str) -> None:
    """A terminal that has gone must not stop a change."""
    with contextlib.suppress(OSError):
        say(f"srptctl: {text}", sys.stderr)


def command(*words: str) -> str:
    return shlex.join(("srptctl", *words))


def plain(text: str) -> str:
    """Drop what a paste from a document or a Windows file brings along."""
    visible = (char for char in text if unicodedata.category(char) != "Cf")
    return unicodedata.normalize("NFKC", "".join(visible)).strip()


def new_name(text: str, kind: str, marks: str) -> str:
    name = plain(text)
    if not re.fullmatch(f"[A-Za-z0-9][A-Za-z0-9{re.escape(marks)}]{{0,62}}", name):
        refuse(f'"{text}" can\'t name a {kind}: use up to 63 letters, digits and '
               f'{" ".join(marks)} and begin with a letter or a digit')
    if name == "NULL" or gid_or_none(name):
        refuse(f'"{text}" can\'t name a {kind}, since it would be taken for a GID or for no name')
    return name


def parse_size(text: str) -> int:
    """As for targetcli, ZFS and LVM, each unit is 1024 of the one before."""
    match = re.fullmatch(rf"([0-9]{{1,20}}(?:\.[0-9]{{1,20}})?) *(?:([{UNITS}])(?:I?B|I)?|B)?",
                         plain(text).upper())
    if not match:
        refuse(f'"{text}" is not a size; give the whole size, such as 500G or 1.5T')
    size = Fraction(match[1]) * 1024 ** (UNITS.index(match[2]) + 1 if match[2] else 0)
    if not MIN_SIZE <= size <= MAX_SIZE:
        refuse(f'"{text}" is not between 1M and 8E; a number with no unit counts bytes')
    return round_up(size, PAGE if size % SECTOR else SECTOR)


def round_up(size: Fraction | int, step: int) -> int:
    return -(-size // step) * step


def size_text(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, len(UNITS))
    if not power:
        return f"{size} bytes"
    short = f"{size / 1024 ** power:.2f}".rstrip("0").rstrip(".")
    exact = Fraction(short) * 1024 ** power == size
    return f"{short} {UNITS[power - 1]}iB" + ("" if exact else f" ({size} bytes)")


def parse_limit(text: str, option: str, least: int, most: int) -> int:
    word = plain(text).lower()
    if word in ("0", "none", "off"):
        return 0
    match = re.fullmatch(r"([0-9]{1,9}|[0-9]{1,3}(?:[,_][0-9]{3}){1,2})(k?)", word)
    value = int(re.sub("[,_]", "", match[1])) * (1000 if match[2] else 1) if match else 0
    if not least <= value <= most:
        refuse(f'{option} takes a whole number from {least} to {most}, or "none", not "{text}"')
    return value


def address_digits(word: str) -> str:
    try:
        address = ipaddress.ip_address(word)
    except ValueError:
        return ""
    return (IPV4_PREFIX if address.version == 4 else "") + address.packed.hex()


def gid_or_none(text: str) -> Optional[str]:
    """Return rtslib's name for a GID, a port ID, a GUID, or an IPv4 or IPoIB address."""
    word = re.sub(r"^(ib\.|0x)", "", plain(text).lower().rstrip(",;"))
    digits = re.sub(r"[-:\s]", "", word)
    # A GUID in pairs of digits would pass for an IPv6 address.
    in_pairs = re.fullmatch(r"(\w\w:){7}\w\w", word)
    digits = digits if in_pairs else address_digits(word) or digits
    if not re.fullmatch("[0-9a-f]{16}|[0-9a-f]{32}|[0-9a-f]{40}", digits):
        return None
    return "ib." + (LINK_LOCAL + digits)[-32:] if int(digits[-GUID_DIGITS:], 16) else None


def parse_gid(text: str) -> str:
    return gid_or_none(text) or refuse(
        f'"{text}" is not a GID (32 hex digits), a port GUID (16) or an IPv4 address; '
        "on the host, cat /sys/class/infiniband/*/ports/*/gids/0 shows the GIDs")


def guid_of(wwn: str) -> str:
    return wwn[-GUID_DIGITS:]


def naa_of(serial: str) -> str:
    """Return the digits of a disk's NAA name, for which LIO keeps only the hex digits."""
    return "6001405" + re.sub("[^0-9a-f]", "", serial.lower())[:25].ljust(25, "0")


def directory_name(wwn: str) -> str:
    return "0x" + wwn.removeprefix("ib.")


def is_port_id(wwn: str) -> bool:
    """Any other name stands for every login from its port."""
    return not wwn.removeprefix("ib.").startswith((LINK_LOCAL, IPV4_PREFIX))


def covers(wwn: str, acl_name: str) -> bool:
    """A port's GID stands for its port IDs too."""
    return acl_name == wwn or not is_port_id(wwn) and guid_of(acl_name) == guid_of(wwn)
