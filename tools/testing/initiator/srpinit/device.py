# SPDX-License-Identifier: GPL-2.0
"""One RC connection through /dev/srp_initiator. Mirrors uapi.h."""

import ctypes
import errno
import fcntl
import os
import struct
from typing import NamedTuple

from .path import Path

_REQUEST = struct.Struct("=Q64s16s16s4I3H2BI92s")
_REPLY = struct.Struct("=Q3I148s")
_IU = struct.Struct("=QII")


def _ioc(direction: int, number: int, size: int = 0) -> int:
    return direction << 30 | size << 16 | 0xB9 << 8 | number


_CONNECT = _ioc(3, 0, _REQUEST.size + _REPLY.size)
_ESTABLISH = _ioc(0, 1)
_POST_RECV = _ioc(0, 2)
_SEND = _ioc(1, 3, _IU.size)
_RECV = _ioc(1, 4, _IU.size)
_VANISH = _ioc(0, 5)

# Only ever reached by a failing test, so it is generous.
TIMEOUT = 30.0


class Transport(NamedTuple):
    """The connection's resources; see struct srpi_request."""

    memory_size: int = 65536
    recv_size: int = 1024
    depth: int = 16
    read_depth: int = 4
    rnr_retry: int = 7


class Reply(NamedTuple):
    """struct srpi_reply"""

    va: int
    rkey: int
    cm_reject: int
    read_depth: int
    data: bytes


class Connection:
    """Waits raise TimeoutError, or ConnectionResetError on a disconnect."""

    def __init__(self, path: Path, data: bytes, transport: Transport) -> None:
        self._fd = os.open("/dev/srp_initiator", os.O_RDWR)
        self._inbox = bytearray(transport.recv_size)
        request = _REQUEST.pack(
            path.service_id, path.device.encode(), path.src, path.dst,
            int(TIMEOUT * 1000), transport.memory_size, transport.recv_size,
            transport.depth, path.slid, path.dlid, path.pkey,
            transport.read_depth, transport.rnr_retry, len(data), data)
        arg = bytearray(request + bytes(_REPLY.size))
        try:
            fcntl.ioctl(self._fd, _CONNECT, arg)
        except OSError:
            self.close()
            raise
        self.reply = Reply(*_REPLY.unpack_from(arg, _REQUEST.size))

    def close(self) -> None:
        """Disconnect at once, whatever is in flight."""
        if self._fd >= 0:
            os.close(self._fd)
            self._fd = -1

    def establish(self) -> None:
        """Send the RTU."""
        try:
            fcntl.ioctl(self._fd, _ESTABLISH)
        except OSError as error:
            # The CM takes no RTU for a connection that the target has ended since its reply.
            if error.errno != errno.EINVAL:
                raise
            self.close()
            raise ConnectionResetError(errno.ECONNRESET, "ended before its RTU") from error

    def vanish(self) -> None:
        """Stop answering, like a host that has lost power."""
        fcntl.ioctl(self._fd, _VANISH)

    def post_recv(self, count: int = 1) -> None:
        fcntl.ioctl(self._fd, _POST_RECV, count)

    def _transfer(self, request: int, buffer: bytearray, length: int,
                  timeout: float) -> int:
        address = ctypes.addressof(ctypes.c_char.from_buffer(buffer))
        arg = bytearray(_IU.pack(address, length, int(timeout * 1000)))
        return fcntl.ioctl(self._fd, request, arg)

    def send(self, iu: bytes, timeout: float = TIMEOUT) -> None:
        self._transfer(_SEND, bytearray(iu or 1), len(iu), timeout)

    def recv(self, timeout: float = TIMEOUT) -> bytes:
        """Return the next IU. Its receive buffer is not posted again."""
        length = self._transfer(_RECV, self._inbox, len(self._inbox), timeout)
        return bytes(self._inbox[:length])

    def peek(self, offset: int, length: int) -> bytes:
        """Read the registered memory."""
        return os.pread(self._fd, length, offset)

    def poke(self, offset: int, data: bytes) -> None:
        """Write the registered memory."""
        os.pwrite(self._fd, data, offset)
