# SPDX-License-Identifier: GPL-2.0
"""What DRBD and Pacemaker must be told to run two gateways."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .pair import Pair
from .words import refuse

DRBD_PORT = 7788
DRBD_HEAD = """resource srpt {
    net {
        protocol C;
    }
    # Writes wait until Pacemaker knows that a peer which is cut off has old data.
    disk {
        fencing resource-and-stonith;
    }
    handlers {
        fence-peer "/usr/lib/drbd/crm-fence-peer.sh";
        unfence-peer "/usr/lib/drbd/crm-unfence-peer.sh";
    }
"""
# The first 0 keeps a gateway from being promoted while its peer may have newer data.
DRBD_SCORES = "0 10 1000 10000"
PROMOTABLE = {"promotable": "true", "promoted-max": "1", "promoted-node-max": "1",
              "clone-max": "2", "clone-node-max": "1"}
SCORE_ATTRIBUTE, DRBD_SCORE_ATTRIBUTE = "master-srpt-gateway", "master-srpt-drbd"


def quoted(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'


def drbd_resource(pair: Pair) -> str:
    drbd = pair.data.get("drbd") or refuse("these gateways share their disks, and need no DRBD")
    devices = {volume["device"] for volume in drbd["volumes"]}
    if later := [name for name, disk in pair.disks.items() if disk["dev"] not in devices]:
        refuse(f"{later[0]} was added later, so only DRBD's own file has its volume")
    lines = []
    for number, volume in enumerate(drbd["volumes"]):
        meta = "internal" if volume["meta"] == "internal" else quoted(volume["meta"])
        lines += [f"volume {number} {{", f"    device {volume['device']};",
                  f"    disk {quoted(volume['disk'])};", f"    meta-disk {meta};", "}"]
    for side, address in zip(pair.sides, drbd["addresses"]):
        address = f"ipv6 [{address}]" if ":" in address else address
        lines += [f"on {side.name} {{", f"    address {address}:{DRBD_PORT};", "}"]
    return DRBD_HEAD + "".join(f"    {line}\n" for line in lines) + "}\n"


def add_values(parent: Element, kind: str, values: dict[str, str]) -> None:
    group = SubElement(parent, f"{kind}_attributes", id=f"{parent.get('id')}-{kind}")
    for name, value in values.items():
        SubElement(group, "nvpair", id=f"{group.get('id')}-{name}", name=name, value=value)


def add_resource(parent: Element, name: str, agent: str, values: dict[str, str],
                 operations: list[dict[str, str]]) -> None:
    provider, kind = agent.split(":")
    resource = SubElement(parent, "primitive", {"class": "ocf"}, id=name, provider=provider,
                          type=kind)
    if values:
        add_values(resource, "instance", values)
    listed = SubElement(resource, "operations")
    for operation in operations:
        operation = {"interval": "0", "timeout": "90s", **operation}
        SubElement(listed, "op", operation,
                   id=f"{name}-{operation['name']}-{operation['interval']}")


def add_promotable(resources: Element, name: str, agent: str, values: dict[str, str],
                   seconds: int, notify: bool) -> None:
    """A node that fails to let go of the disks is powered off."""
    clone = SubElement(resources, "clone", id=f"{name}-clone")
    add_values(clone, "meta", {**PROMOTABLE, "notify": str(notify).lower()})
    add_resource(clone, name, agent, values, [
        {"name": "start"}, {"name": "promote"}, *([{"name": "notify"}] if notify else []),
        {"name": "demote", "on-fail": "fence"}, {"name": "stop", "on-fail": "fence"},
        {"name": "monitor", "interval": f"{seconds}s", "role": "Promoted"},
        {"name": "monitor", "interval": f"{seconds + 1}s", "role": "Unpromoted"}])


def add_storage(resources: Element, pair: Pair) -> None:
    """Without sync, a power cut can lose a key that was acknowledged."""
    group = SubElement(resources, "group", id="srpt-storage")
    add_values(group, "meta", {"resource-stickiness": "10"})
    add_resource(group, "srpt-reservations", "heartbeat:Filesystem",
                 {"device": pair.data["state"], "directory": str(pair.reservations),
                  "fstype": "ext4", "options": "sync,noatime"},
                 [{"name": "start"}, {"name": "stop", "on-fail": "fence"},
                  {"name": "monitor", "interval": "60s"}])


def add_dependency(constraints: Element, first: str, then: str) -> None:
    """Of a clone, it is the promoted instance that is meant."""
    (first_action, first_role), (then_action, then_role) = (
        ("promote", "Promoted") if name.endswith("-clone") else ("start", "Started")
        for name in (first, then))
    SubElement(constraints, "rsc_order", {"first-action": first_action, "then-action": then_action},
               id=f"{then}-after", first=first, then=then)
    SubElement(constraints, "rsc_colocation",
               {"rsc-role": then_role, "with-rsc": first, "with-rsc-role": first_role},
               id=f"{then}-with", rsc=then, score="INFINITY")


def prefer_links(constraints: Element, base: str, role: str) -> None:
    """Pacemaker places the base first, which must therefore know the gateway's score."""
    location = SubElement(constraints, "rsc_location", id="srpt-links", rsc=base)
    rule = SubElement(location, "rule", {"score-attribute": SCORE_ATTRIBUTE}, id="srpt-links-rule",
                      role=role)
    SubElement(rule, "expression", id="srpt-links-known", attribute=SCORE_ATTRIBUTE,
               operation="defined")
    if role == "Promoted":
        # DRBD's agent gives no score where the data may be old, and ours must not make one.
        SubElement(rule, "expression", id="srpt-links-data", attribute=DRBD_SCORE_ATTRIBUTE,
                   operation="defined")


def pacemaker_configuration(pair: Pair) -> str:
    root = Element("configuration")
    resources, constraints = SubElement(root, "resources"), SubElement(root, "constraints")
    if "drbd" in pair.data:
        add_promotable(resources, "srpt-drbd", "linbit:drbd",
                       {"drbd_resource": "srpt", "adjust_master_score": DRBD_SCORES}, 30, True)
        add_dependency(constraints, "srpt-drbd-clone", "srpt-storage")
        prefer_links(constraints, "srpt-drbd-clone", "Promoted")
    else:
        prefer_links(constraints, "srpt-storage", "Started")
    add_storage(resources, pair)
    add_promotable(resources, "srpt-gateway", "srpt-ng:gateway", {}, 10, False)
    add_dependency(constraints, "srpt-storage", "srpt-gateway-clone")
    indent(root)
    return tostring(root, encoding="unicode")
