# SPDX-License-Identifier: GPL-2.0
"""Where the saved files are. saved_path() in saved.c follows the same rule.

Debian's rtslib has one directory and upstream's another. Installing either over the other
must lose neither the exports nor the reservations.
"""

from pathlib import Path

from rtslib_fb import RTSRoot, root

DEBIAN, UPSTREAM = Path("/etc/rtslib-fb-target"), Path("/etc/target")


def directory_with(pattern: str, default: Path) -> Path:
    """If both have it, the one counts in which the installed targetcli saves."""
    from_pip = any(Path("/usr/local/lib").glob("python3*/*-packages/rtslib_fb-*-info"))
    return next((directory for directory in ((UPSTREAM, DEBIAN) if from_pip else (DEBIAN, UPSTREAM))
                 if any(directory.glob(pattern))), default)


SAVED = directory_with("saveconfig.json", Path(root.default_save_file).parent) / "saveconfig.json"
LEDGER = directory_with("srptctl.json", SAVED.parent) / "srptctl.json"
# Each RTSRoot() gives LIO this directory for its reservations.
RTSRoot._preferred_dbroot = str(directory_with("pr/aptpl_*", SAVED.parent))
