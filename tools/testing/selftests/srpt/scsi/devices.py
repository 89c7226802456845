# SPDX-License-Identifier: GPL-2.0
"""Commands for the scsi_debug disks that scsi/devices.sh exports."""

import os
import struct

from bench import Bench, case
from fixture import QUIET, TEST_UNIT_READY, backend_held, barrier, same, setting
from srpinit import iu, scsi
from srpinit.channel import Channel, local_login

ATOMIC_LUN, PASSED_LUN = 2, 3
NANOSECONDS_OF_DELAY = "/sys/bus/pseudo/drivers/scsi_debug/ndelay"


def ready(bench: Bench) -> Channel:
    channel = bench.route.login(local_login(bytes.fromhex(os.environ["SRPT_PORT_ID"])))
    for lun in range(PASSED_LUN + 1):
        channel.complete(TEST_UNIT_READY._replace(lun=lun))
    return channel


@case("WRITE ATOMIC(16) with no buffer is refused")
def atomic_without_buffer(bench: Bench) -> None:
    write = iu.Command(struct.pack(">BxQ2xH2x", 0x9C, 0, 2), lun=ATOMIC_LUN)
    response = ready(bench).execute(write)
    same((response.status, response.sense_key), (scsi.CHECK_CONDITION, scsi.ILLEGAL_REQUEST))


@case("sense data holds nothing of an earlier command's that pscsi failed, and was aborted")
def aborted_sense(bench: Bench) -> None:
    channel = ready(bench)
    past_the_end = iu.Command(scsi.read(1 << 40, scsi.BLOCK), channel.direct(0, scsi.BLOCK))
    clean = channel.execute(past_the_end).sense
    # The disk points at the bad field, in bytes that LIO's own sense leaves alone.
    bad_page = iu.Command(struct.pack(">BxBxBx", 0x1A, 0x3E, 64), channel.direct(0, 64),
                          lun=PASSED_LUN)
    assert any(channel.execute(bad_page).sense[15:18])
    with setting(NANOSECONDS_OF_DELAY, 999_999_999):
        tag = channel.submit(bad_page)
        channel.drain(QUIET)
        same(channel.execute(iu.TaskManagement(iu.ABORT_TASK, tag, PASSED_LUN)).code,
             iu.TMF_COMPLETE)
    # These wait side by side, so one of them has the aborted command's slot.
    with backend_held():
        channel.submit(channel.read_command(0, scsi.BLOCK)._replace(task_attr=iu.ORDERED))
        tags = [channel.submit(past_the_end) for _ in range(8)]
        barrier(channel)
    for tag in tags:
        same(channel.wait(tag).sense, clean)
