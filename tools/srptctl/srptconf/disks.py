# SPDX-License-Identifier: GPL-2.0
"""The commands disk add, disk accept, disk remove and resize."""

import uuid
from argparse import Namespace
from pathlib import Path
from typing import Optional

from . import backing, hints
from .blocks import check_not_exported
from .change import Change
from .config import ALL_DISKS, Config, Json, disk_id, is_on_path
from .storage import check_held
from .words import MIN_SIZE, SECTOR, command, new_name, parse_size, refuse, size_text

# SCSI's field for the product's name, in which hosts show the disk's, is no longer.
MAX_MODEL_LENGTH = 15


def describe_device(path: Path, size: Optional[int]) -> Json:
    backing.check_device_free(path)
    actual = backing.device_size(path)
    if not actual or size not in (None, actual):
        refuse(f"{path} has {size_text(actual)}, and --size is only for an image file"
               if size else f"{path} is 0 bytes long")
    return {"plugin": "block", "readonly": backing.is_read_only(path)}


def describe_image(change: Change, path: Path, size: Optional[int]) -> Json:
    if path.is_file():
        backing.check_image_free(path)
        backing.check_raw(path)
        length = path.stat().st_size
        if size and size < length:
            refuse(f"{path} has {size_text(length)} already, and an image is never shrunk")
        if size and 0 < length < size:
            refuse(f"{path} exists already, with {size_text(length)}; give a new path, or add it "
                   "without --size and let srptctl resize grow it")
        if not size and length < MIN_SIZE:
            refuse(f"{path} has only {size_text(length)}" + ("" if length else "; give --size"))
        size = size or length - length % SECTOR
    elif path.exists() or path.is_symlink():
        refuse(f"{path} is neither a block device nor a file")
    elif path.resolve().is_relative_to("/dev") and not path.resolve().is_relative_to("/dev/shm"):
        refuse(f"there is no device {path}")
    elif not path.parent.is_dir():
        refuse(f"there is no directory {path.parent}")
    elif not size:
        refuse(f"{path} does not exist; to make an image there, give --size")
    else:
        change.plan.new_images.append(str(path))
    change.plan.image_sizes[str(path)] = size
    return {"plugin": "fileio", "size": size}


def create(change: Change, name: str, path: Path, size: Optional[int], write_back: bool) -> str:
    """COMPARE AND WRITE and EXTENDED COPY are on by LIO's default."""
    check_not_exported(path, change.config.disks.values(), change.config.dormant, change.records)
    is_device = path.is_block_device()
    disk = describe_device(path, size) if is_device else describe_image(change, path, size)
    unmaps = int(backing.can_unmap(path))
    disk.update(name=name, dev=str(path), wwn=str(uuid.uuid4()), attributes={
        "emulate_tpu": unmaps, "emulate_tpws": unmaps,
        "emulate_model_alias": int(len(name) <= MAX_MODEL_LENGTH)})
    disk["write_back"] = write_back and not is_device
    change.config.data["storage_objects"].append(disk)
    # A former disk may have left its name behind.
    for port in change.config.ports:
        port.set_write_back(disk_id(disk), False)
    return disk_id(disk)


def size_of(disk: Json) -> int:
    path = Path(disk["dev"])
    return backing.device_size(path) if path.is_block_device() else disk["size"]


def take_again(change: Change, key: str, path: Path, size: Optional[int]) -> None:
    """A saved disk that has arrived comes back as it was, with its serial number."""
    config, disk = change.config, change.config.disks[key]
    if not disk.get("dev") or not backing.is_same(path, Path(disk["dev"])):
        refuse(f"{disk['name']} is the name of {disk.get('dev', key)} already")
    if key in config.dormant:
        if reason := backing.why_absent(disk):
            refuse(f"{disk['name']} is saved, and {reason}; if it is gone for good, run: "
                   + command("disk", "remove", key))
        change.restore_disk(key)
    elif is_on_path(disk):
        check_held(disk, change.record_of(key))
    if size not in (None, size_of(disk)):
        refuse(f"{disk['name']} exists already, with {size_text(size_of(disk))}; "
               "srptctl resize grows a disk")


def has_cache(disk: Json) -> bool:
    return disk["plugin"] == "block" or disk["plugin"] == "fileio" and bool(disk.get("write_back"))


def choose_write_back(change: Change, key: str) -> None:
    if change.plan.pair:
        refuse("two gateways have no write-back disk, since a failover would lose its writes")
    if not has_cache(change.config.disks[key]):
        refuse(f"{key} was made without write_back=true, and can't become write-back")
    for port in change.config.ports:
        port.set_write_back(key, True)


def summary(change: Change, key: str) -> str:
    disk = change.config.disks[key]
    kind = ("a block device" if Path(disk["dev"]).is_block_device() else
            "a new image" if disk["dev"] in change.plan.new_images else "an existing image")
    unmap = "on" if disk.get("attributes", {}).get("emulate_tpu") else "off"
    writes_back = has_cache(disk) and any({key, ALL_DISKS} & set(port.write_back)
                                          for port in change.config.ports)
    return f"{kind} of {size_text(size_of(disk))}, UNMAP {unmap}, " + (
        "write-back: a power cut loses what hosts have not flushed" if writes_back else
        "writes are stable when answered")


def add(change: Change, args: Namespace) -> None:
    name, path = new_name(args.name, "disk", "._-"), backing.checked_path(args.path)
    size = None if args.size is None else parse_size(args.size)
    config = change.config
    if key := config.disk_or_none(name):
        take_again(change, key, path, size)
    else:
        key = create(change, name, path, size, args.write_back)
    ports = change.use_all_ports()
    if args.write_back:
        choose_write_back(change, key)
    for port in ports:
        if not port.in_demo_mode:
            config.offer(port, key)
    change.results.append(f"disk {name} is {path}: {summary(change, key)}")
    if backing.FICKLE_NAME.fullmatch(str(path)):
        change.results.append("udev has no lasting name for it, so after a reboot "
                              f"{path} may be another disk")
    note_ports(change, key)
    if not any(config.acls()):
        change.results.append("let a host try to log in, and srptctl host add offers it")
        change.hints.append(lambda status: hints.how_to_log_in(status, "the host"))
    elif not config.hosts_with(key):
        change.results.append("no host has it yet; srptctl map gives it to one")


def note_ports(change: Change, key: str) -> None:
    ports = change.config.ports
    if on := change.labels(port for port in ports if port.lun_of(key)):
        change.results.append(f"it is offered through {on}")
    if off := change.labels(port for port in ports if not port.lun_of(key)):
        change.results.append(f"it is left off {off}, where demo mode would give it to anyone")


def accept(change: Change, args: Namespace) -> None:
    key = change.config.find_disk(args.name)
    disk = change.config.disks[key]
    if not is_on_path(disk):
        refuse(f"{key} is neither a block device nor an image")
    change.plan.accepted.append(key)
    if key in change.config.dormant:
        change.restore_disk(key)
        if hosts := change.config.hosts_with(key):
            change.hints.append(lambda status: hints.how_to_find(status, change.config, hosts))
    else:
        check_held(disk, {})
    change.results.append(f"disk {disk['name']} is the storage that is at {disk['dev']} now, "
                          "and keeps its ID")


def check_unused(change: Change, key: str) -> None:
    config = change.config
    for port in config.all_ports:
        if port.fabric != "srpt" and port.lun_of(key):
            refuse(f"{port.wwn} exports {key} too; delete that LUN in targetcli first")
    if key in config.dormant:
        return
    if users := [host for host in config.hosts_with(key)
                 if change.status.is_logged_in(config, host)]:
        refuse(f"{', '.join(users)} may be using {key}; if not, run: "
               + command("unmap", "--", key, *users))
    for port in config.ports:
        if port.lun_of(key) and any(each["demo_mode"] for each in change.status.sessions(port.wwn)):
            refuse(f"a host in demo mode may be using {key} through {change.label(port)}")


def remove(change: Change, args: Namespace) -> None:
    config = change.config
    key = config.disk_or_none(args.name)
    if not key:
        change.results.append(f'there is no disk "{args.name}"')
        return
    check_unused(change, key)
    disk = config.disks[key]
    for port in config.ports:
        port.withdraw(key)
    config.data["storage_objects"].remove(disk)
    change.results.append(f"disk {disk['name']} is not exported any more"
                          + (f"; its data stays in {disk['dev']}" if disk.get("dev") else ""))


def check_growth(disk: Json, size: int) -> None:
    if size < size_of(disk):
        refuse(f"{disk['name']} has {size_text(size_of(disk))}, and a disk is never shrunk")


def grow_device(change: Change, disk: Json, size: Optional[int]) -> int:
    if not size:
        return size_of(disk)
    size, words = backing.plan_growth(Path(disk["dev"]), size)
    check_growth(disk, size)
    if size > size_of(disk):
        change.plan.volume_commands.append(words or refuse(
            f"{disk['dev']} has {size_text(size_of(disk))}, and is no ZFS or LVM volume; "
            f"grow it, and then run: {command('resize', disk_id(disk))}"))
    return size


def grow_image(change: Change, disk: Json, size: Optional[int]) -> int:
    length = Path(disk["dev"]).stat().st_size
    size = size or max(length - length % SECTOR, disk["size"])
    check_growth(disk, size)
    disk["size"] = change.plan.image_sizes[disk["dev"]] = size
    return size


def resizable(config: Config, text: str) -> tuple[str, Json]:
    key = config.find_disk(text)
    disk = config.disks[key]
    if not is_on_path(disk):
        refuse(f"{key} is neither a block device nor an image, and can't grow")
    if key in config.dormant or not Path(disk["dev"]).exists():
        refuse(f"{disk['name']} is not running from {disk['dev']}; srptctl doctor says why")
    return key, disk


def resize(change: Change, args: Namespace) -> None:
    key, disk = resizable(change.config, args.disk)
    check_held(disk, change.record_of(key))
    size = None if args.size is None else parse_size(args.size)
    grow = grow_device if Path(disk["dev"]).is_block_device() else grow_image
    change.results.append(f"disk {disk['name']} has {size_text(grow(change, disk, size))}, "
                          "and its hosts are told so")
    change.plan.resized.append(key)
    if hosts := change.config.hosts_with(key):
        change.hints.append(
            lambda status: hints.how_to_grow(status.wwid(change.config, key), hosts))
