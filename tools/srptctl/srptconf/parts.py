# SPDX-License-Identifier: GPL-2.0
"""Takes a configuration apart into the directories that it has in configfs."""

from typing import Iterator, NamedTuple

from .config import DEFAULT_GROUP, Config, Json, Port

TpgKey = tuple[str, str, int]  # fabric, target and tag


def without(entry: Json, *keys: str) -> Json:
    return {key: value for key, value in entry.items() if key not in keys}


def key_of(port: Port) -> TpgKey:
    return port.fabric, port.wwn, port.tpg["tag"]


class Parts(NamedTuple):
    """Each entry holds only its own settings, and not those of the entries below it."""

    disks: dict[str, Json]
    groups: dict[tuple[str, str], Json]
    tpgs: dict[TpgKey, Json]
    luns: dict[tuple[TpgKey, int], Json]
    acls: dict[tuple[TpgKey, str], Json]
    mappings: dict[tuple[TpgKey, str, int], Json]

    def add_disk(self, name: str, disk: Json) -> None:
        self.disks[name] = without(disk, "alua_tpgs")
        self.groups.update(((name, group["name"]), dict(group))
                           for group in disk.get("alua_tpgs", []))

    def add_port(self, port: Port) -> None:
        key = key_of(port)
        self.tpgs[key] = without(port.tpg, "luns", "node_acls")
        self.luns.update(((key, lun["index"]), dict(lun)) for lun in port.luns
                         if lun["storage_object"] in self.disks)
        for acl in port.acls:
            self.acls[key, acl["node_wwn"]] = without(acl, "mapped_luns")
            self.mappings.update(((key, acl["node_wwn"], mapping["index"]), dict(mapping))
                                 for mapping in acl["mapped_luns"]
                                 if (key, mapping["tpg_lun"]) in self.luns)


def parts_of(config: Config) -> Parts:
    """Leave out what is dormant."""
    parts, dormant = Parts({}, {}, {}, {}, {}, {}), set(config.dormant)
    for name, disk in config.disks.items():
        if name not in dormant:
            parts.add_disk(name, disk)
    for port in config.all_ports:
        if port.wwn not in dormant:
            parts.add_port(port)
    return parts


def changed(old: dict, new: dict) -> Iterator[tuple]:
    """Yield the key of each entry that is new or different, and both forms of it."""
    return ((key, old.get(key), entry) for key, entry in new.items() if old.get(key) != entry)


def removed(old: dict, new: dict) -> list:
    return [key for key in old if key not in new]


def is_default_group(key: tuple[str, str]) -> bool:
    return key[1] == DEFAULT_GROUP
