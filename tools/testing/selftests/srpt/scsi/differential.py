# SPDX-License-Identifier: GPL-2.0
"""Every difference from stock is one of these. Documentation/migration.rst lists them.

Each entry turns what stock answered into what this driver must, for the commands whose
names match. The entries apply in their order.
"""

import functools
import os
import pickle
import re
import struct
from typing import Callable, NamedTuple

from bench import Bench, case
from differential_probes import (BLOCKS, DISK_NAMES, IMAGE, PROBES, SEED, UNCHANGED, WIDE, Probe,
                                 Result, media_after, patched, run_probes)
from reserve_model import GOOD
from srpinit.scsi import BLOCK
from units import BAD_FIELD, MAPPED, MISCOMPARE, OUT_OF_RANGE
from volumes import MIB

BAD_FIELD_IN_IU = "05/0e/03"
SENSE_LENGTH = 18


class Difference(NamedTuple):
    sentence: str
    names: str
    apply: Callable[[Probe, Result], Result]


DIFFERENCES: list[Difference] = []


def intended(sentence: str, names: str) -> Callable:
    def register(function: Callable) -> Callable:
        DIFFERENCES.append(Difference(sentence, names, function))
        return function
    return register


def refused(result: Result, outcome: str) -> Result:
    key, *codes = bytes.fromhex(outcome.replace("/", ""))
    return result._replace(outcome=outcome, data=b"", media=UNCHANGED,
                           sense=struct.pack(">BxB4xB4xBB4x", 0x70, key, 10, *codes))


def replied(probe: Probe, result: Result, reply: bytes) -> Result:
    return result._replace(outcome=GOOD, sense=b"", data=reply[:probe.room],
                           residual_in=max(probe.room - len(reply), 0))


def with_bytes(result: Result, offset: int, patch: bytes) -> Result:
    """The reply may have been cut short before the end of the patch."""
    return result._replace(data=patched(result.data, offset, patch)[:len(result.data)])


def with_bits(result: Result, offset: int, mask: int, value: int) -> Result:
    return with_bytes(result, offset, bytes(byte & ~mask | value
                                            for byte in result.data[offset:offset + 1]))


@intended("Sense data is not padded to 96 bytes", ".*")
def short_sense(_: Probe, result: Result) -> Result:
    return result._replace(sense=result.sense[:SENSE_LENGTH])


@intended("A READ into a short buffer gets the start of its data, with an overflow",
          r"READ\S+ with a (slightly )?short buffer")
@intended("A READ into a long buffer always succeeds, with an underflow",
          r"READ\S+ with a (slightly )?long buffer")
def odd_buffer(probe: Probe, result: Result) -> Result:
    return replied(probe, result, probe.asked)._replace(residual_in=probe.room - len(probe.asked))


@intended("A READ or a WRITE whose buffer has the wrong direction is refused",
          ".* of the wrong direction")
def wrong_direction(_: Probe, result: Result) -> Result:
    return refused(result, BAD_FIELD_IN_IU)


@intended("A WRITE or a VERIFY that lacks its data is refused",
          r"(WRITE|WRITE AND VERIFY|VERIFY)\S+ with no buffer")
def no_data(_: Probe, result: Result) -> Result:
    return refused(result, BAD_FIELD)


@intended("A command that has no buffer for its data reports an overflow", ".* with no buffer")
def no_buffer(probe: Probe, result: Result) -> Result:
    return result._replace(residual_in=-len(probe.asked))


@intended("WRITE SAME with the UNMAP bit leaves its pattern",
          r"WRITE SAME\S+ of a pattern with the UNMAP bit")
@intended("EXTENDED COPY takes up to 32 segments", "EXTENDED COPY of several segments")
def carried_out(probe: Probe, result: Result) -> Result:
    return result._replace(outcome=GOOD, sense=b"", media=media_after(probe.changes))


@intended("An UNMAP with a bad range unmaps none of the others", "UNMAP with a bad second range")
def all_or_nothing(_: Probe, result: Result) -> Result:
    return result._replace(media=UNCHANGED)


@intended("VERIFY with BYTCHK=1 compares", r"VERIFY\S+ of data that differs")
def compares(probe: Probe, result: Result) -> Result:
    result = refused(result, MISCOMPARE)
    return result._replace(sense=patched(patched(result.sense, 0, b"\xF0"), 3,
                                         struct.pack(">I", len(probe.data) - 1)))


@intended("WRITE SAME with the UNMAP bit has its buffer and WRPROTECT checked, as without it",
          r"WRITE SAME\S+ with the UNMAP bit and with .*")
@intended("VERIFY with BYTCHK=2 is refused", r"VERIFY\S+ with BYTCHK=2")
@intended("VERIFY with VRPROTECT is refused", r"VERIFY\S+ with PROTECT")
def bad_field(_: Probe, result: Result) -> Result:
    return refused(result, BAD_FIELD)


@intended("RECEIVE COPY RESULTS offers 32 segments", "RECEIVE COPY RESULTS")
def more_segments(_: Probe, result: Result) -> Result:
    return with_bytes(result, 10, struct.pack(">H", 32))


@intended("GET LBA STATUS is answered", "GET LBA STATUS")
def lba_status(probe: Probe, result: Result) -> Result:
    lba = int.from_bytes(probe.cdb[2:10], "big")
    return replied(probe, result, struct.pack(">I4xQIB3x", 20, lba, BLOCKS - lba, MAPPED))


@intended("GET LBA STATUS beyond the disk is out of range", "GET LBA STATUS beyond the disk")
def lba_status_beyond(_: Probe, result: Result) -> Result:
    return refused(result, OUT_OF_RANGE)


@intended("A thin disk has the provisioning type 2", "VPD B2")
def provisioning_type(_: Probe, result: Result) -> Result:
    return with_bits(result, 6, 0x07, 2)


def with_lbprz(probe: Probe, result: Result, value: bool) -> Result:
    offset, bit = (5, 0x04) if probe.name == "VPD B2" else (14, 0x40)
    return with_bits(result, offset, bit, bit * value)


@intended("A thin image has LBPRZ", r"VPD B2|READ CAPACITY\(16\)")
def reads_zeros(probe: Probe, result: Result) -> Result:
    return with_lbprz(probe, result, True) if probe.disk == IMAGE else result


@intended("No device has LBPRZ, whatever unmap_zeroes_data says", r"VPD B2|READ CAPACITY\(16\)")
def promises_nothing(probe: Probe, result: Result) -> Result:
    return with_lbprz(probe, result, False) if probe.disk != IMAGE else result


@intended("An image has physical blocks of 4 KiB", r"READ CAPACITY\(16\)")
def physical_block(probe: Probe, result: Result) -> Result:
    return with_bits(result, 13, 0x0F, 3) if probe.disk == IMAGE else result


@intended("A device's physical block is at most 4 KiB", r"READ CAPACITY\(16\)")
def largest_physical_block(probe: Probe, result: Result) -> Result:
    return with_bits(result, 13, 0x0F, 3) if probe.disk == WIDE else result


@intended("The maximum transfer is at most 32 MiB", "VPD B0")
def maximum_transfer(_: Probe, result: Result) -> Result:
    return with_bytes(result, 8, min(result.data[8:12], struct.pack(">I", 32 * MIB // BLOCK)))


@intended("The optimal transfer is at most the maximum", "VPD B0")
def optimal_transfer(_: Probe, result: Result) -> Result:
    return with_bytes(result, 12, min(result.data[8:12], result.data[12:16]))


@intended("An image on a device that does not rotate says so", "VPD B1")
def rotation(probe: Probe, result: Result) -> Result:
    return with_bytes(result, 4, b"\0\1") if probe.disk == IMAGE else result


def describe(probe: Probe, expected: Result, actual: Result) -> str:
    def show(value: object) -> str:
        return f"{len(value)}:{value[:64].hex()}" if isinstance(value, bytes) else str(value)

    return (f"{probe.name} ({probe.cdb.hex()}) to {DISK_NAMES[probe.disk]}: " +
            "; ".join(f"{field} is {show(found)}, not {show(wanted)}" for field, wanted, found
                      in zip(Result._fields, expected, actual) if wanted != found))


@functools.cache
def comparison(bench: Bench) -> tuple[list[str], set[str]]:
    """Return the differences that no entry explains, and the entries that occurred."""
    with open(os.environ["SRPT_RECORD"], "rb") as file:
        stock = pickle.load(file)
    surprises, occurred = [], set()
    for probe, expected, actual in zip(PROBES, stock, run_probes(bench), strict=True):
        used = set()
        for difference in DIFFERENCES:
            if re.fullmatch(difference.names, probe.name):
                before, expected = expected, difference.apply(probe, expected)
                if expected != before:
                    used.add(difference.sentence)
        if actual == expected:
            occurred |= used
        else:
            surprises.append(describe(probe, expected, actual))
    return surprises, occurred


@case("every answer is stock's, but for the differences in the table")
def no_surprise(bench: Bench) -> None:
    surprises, _ = comparison(bench)
    assert not surprises, "\n".join([f"with SRPT_SEED={SEED}:", *surprises])


@case("every difference in the table occurs")
def no_dead_entry(bench: Bench) -> None:
    _, occurred = comparison(bench)
    missing = [each.sentence for each in DIFFERENCES if each.sentence not in occurred]
    assert not missing, "\n".join(["these never occurred:", *missing])
