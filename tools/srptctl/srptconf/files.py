# SPDX-License-Identifier: GPL-2.0
"""Writes the files that must be whole after a power cut."""

import contextlib
import json
import os
import secrets
from pathlib import Path
from typing import Any, Iterator

from .words import refuse

Json = dict[str, Any]


def write_draft(path: Path, text: str) -> Path:
    """Write what is to replace a file, which may hold the passwords of iSCSI targets."""
    draft = path.with_name(path.name + ".new")
    try:
        with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        if draft.is_file():
            draft.unlink()
        refuse(f"can't write {draft}: {error.strerror}")
    return draft


@contextlib.contextmanager
def holding_space(sizes: dict[Path, int]) -> Iterator[None]:
    """Keep space for these files in their drafts, filled with what ZFS can't compress away."""
    with contextlib.ExitStack() as stack:
        for path, size in sizes.items():
            draft = write_draft(path.resolve(), secrets.token_urlsafe(size)[:size])
            stack.callback(draft.unlink, missing_ok=True)
        yield


def replace_file(path: Path, text: str) -> None:
    """Replace a file whole or not at all, since the next boot reads it."""
    path = path.resolve()
    write_draft(path, text).replace(path)
    directory = os.open(path.parent, os.O_DIRECTORY)
    os.fsync(directory)
    os.close(directory)


def as_text(data: Json) -> str:
    return json.dumps(data, sort_keys=True, indent=2) + "\n"
