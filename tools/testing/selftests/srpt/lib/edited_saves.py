# SPDX-License-Identifier: GPL-2.0
"""Give edited copies of a saved configuration to rtslib and to doctor, and compare."""

import json
import subprocess
import sys
from pathlib import Path

from rtslib_fb import RTSRoot

# Each is applied to the first match in the file, which is written without indentation.
EDITS = [
    (b"{", b"\xef\xbb\xbf{"),
    (b"{", b'\r\n{"note": "caf\xc3\xa9", '),
    (b"{", b'{"note": "caf\xe9", '),
    (b"{", b'{"targets": [], '),
    (b'"fabric": "srpt"', b'"fabric": "ib_srpt"'),
    (b'"name": "image"', b'"name": "other"'),
    (b'"name": "image"', b'"name": "image", "note": 1'),
    (b'"plugin": "block"', b'"plugin": "iblock"'),
    (b'"/backstores/block/', b'"/backstores/iblock/'),
    (b'"wwn": "ib.fe80', b'"wwn": "0xFE80:'),
    (b'"wwn": "ib.fe80', b'"wwn": "ib.0xfe80'),
    (b'"enable": true, ', b""),
    (b'"enable": true', b'"enable": "true"'),
    (b'"index": 5', b'"index": "5"'),
    (b'"tpg_lun": 2', b'"tpg_lun": "2"'),
    (b'"write_protect": true', b'"write_protect": "true"'),
]


def in_order(value):
    if isinstance(value, dict):
        return {key: in_order(item) for key, item in sorted(value.items())}
    return sorted(map(in_order, value), key=repr) if isinstance(value, list) else value


def doctor_says_saved():
    report = subprocess.run(["srptctl", "doctor", "--json"], stdout=subprocess.PIPE, check=False)
    return {finding["level"] for finding in json.loads(report.stdout)["findings"]
            if finding["check"] == "saved"} == {"ok"}


def rtslib_restores(path, wanted):
    try:
        RTSRoot().restore_from_file(str(path))
    except (ValueError, TypeError):
        return False
    return in_order(RTSRoot().dump()) == wanted


def main():
    path = Path(sys.argv[1])
    good = json.dumps(RTSRoot().dump(), sort_keys=True).encode()
    wanted = in_order(json.loads(good))
    files = {edit: good.replace(*edit, 1) for edit in EDITS}
    assert good not in files.values(), "an edit changes nothing"
    files["trailing NULs"] = good + bytes(100)

    verdicts = {}
    for edit, content in files.items():
        path.write_bytes(content)
        verdicts[edit] = doctor_says_saved()
    assert set(verdicts.values()) == {True, False}
    for edit, content in files.items():
        path.write_bytes(content)
        assert rtslib_restores(path, wanted) == verdicts[edit], \
            f"doctor says {verdicts[edit]} for {edit}"


main()
