# SPDX-License-Identifier: GPL-2.0
"""Goes from what rtslib reads or saves to the description of two gateways."""

from pathlib import Path

from .backing import device_size
from .config import Config, Json, Port, disk_id
from .gateway_storage import with_new_disks
from .pair import DESCRIPTION, FIRST_GROUP, IDENTITIES, Pair, read_pair
from .parts import without
from .saved import read_running
from .words import gid_or_none

# Hosts can see these, so both gateways set them, whatever their own devices would give.
VISIBLE_ATTRIBUTES = (
    "block_size", "emulate_3pc", "emulate_caw", "emulate_fua_write", "emulate_model_alias",
    "emulate_pr", "emulate_tas", "emulate_tpu", "emulate_tpws", "emulate_ua_intlck_ctrl",
    "is_nonrot", "max_unmap_block_desc_count", "max_unmap_lba_count", "max_write_same_len",
    "optimal_sectors", "unmap_granularity", "unmap_granularity_alignment", "unmap_zeroes_data")


def describe_disk(disk: Json, device: str) -> Json:
    return {"name": disk["name"], "wwn": disk["wwn"], "dev": device,
            "size": device_size(Path(device)), "readonly": bool(disk.get("readonly")),
            "attributes": {name: disk["attributes"][name] for name in VISIBLE_ATTRIBUTES}}


def describe_tpg(port: Port) -> Json:
    def in_order(entries: list[Json], *left_out: str) -> list[Json]:
        return sorted((without(entry, "alias", *left_out) for entry in entries),
                      key=lambda entry: entry["index"])

    # A gateway has no choice of write_back, and one that is yet to be upgraded lacks it.
    return {"attributes": without(port.tpg.get("attributes", {}), "write_back"),
            "luns": in_order(port.luns, "alua_tg_pt_gp_name"),
            "node_acls": [{**acl, "mapped_luns": in_order(acl["mapped_luns"])}
                          for acl in sorted(port.acls, key=lambda acl: acl["node_wwn"])]}


def is_clustered(disk: Json) -> bool:
    return any(group["name"] == FIRST_GROUP for group in disk.get("alua_tpgs", []))


def save_running(data: Json) -> None:
    """Bring the description up to date with the active gateway, and leave a copy for the next."""
    config, pair = Config(read_running(), []), Pair(data)
    ports = {port.wwn: port for port in config.ports}
    disks = sorted(filter(is_clustered, config.disks.values()), key=lambda disk: disk["name"])
    pair.data = {**data, "disks": [describe_disk(disk, disk["dev"]) for disk in disks],
                 "tpgs": [pair.as_seen_by(pair.own, describe_tpg(ports[wwn]))
                          for wwn in pair.own.ports]}
    pair.data[IDENTITIES] = with_new_disks(Pair(pair.data))
    if pair.version != read_pair().version:
        pair.data["generation"] += 1
    pair.save(pair.last_served)
    pair.save()


def drop_clustered(saved: Json) -> list[str]:
    """Take out of a saved configuration what only Pacemaker may export, and return the names."""
    if not DESCRIPTION.exists():
        return []
    pair = read_pair()
    disks = [disk for disk in saved.get("storage_objects", [])
             if disk.get("name") in pair.disks or is_clustered(disk)]
    targets = [target for target in saved.get("targets", [])
               if gid_or_none(target.get("wwn", "")) in pair.ports]
    for key, entries in ("storage_objects", disks), ("targets", targets):
        saved[key] = [entry for entry in saved.get(key, []) if entry not in entries]
    return [*map(disk_id, disks), *(target["wwn"] for target in targets)]
