"""Writes the machines of this folder, which needs hwloc's lstopo.

None was recorded. Each is a synthetic topology with the core counts and the cache sizes that its
maker publishes, and with the infos that hwloc would find on it under Linux.
"""

import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

PROLOGUE = '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'


def topology(synthetic, architecture, infos, *options):
    command = ["lstopo-no-graphics", "--input", synthetic, "--of", "xml", *options]
    root = ET.fromstring(subprocess.run(command, check=True, capture_output=True).stdout)
    machine = root.find("object")
    for parent, tag in (machine, "info"), (root, "support"):
        for element in parent.findall(tag):
            parent.remove(element)
    machine.insert(0, ET.Element("info", name="Architecture", value=architecture))
    for package in objects(root, "Package"):
        package[:0] = [ET.Element("info", name=name, value=value) for name, value in infos.items()]
    return root


def objects(parent, kind):
    return parent.findall(f".//object[@type='{kind}']")


def x86(vendor, family, model, name):
    numbers = {"CPUFamilyNumber": str(family), "CPUModelNumber": str(model)}
    return {"CPUVendor": vendor, **numbers, "CPUModel": name}


def laptop():
    """Six large cores of two threads, and two clusters of four small ones that share an L2."""
    root = topology(
        "package:1 l3:1(size=24MiB) l2:8(size=1280KiB) l1d:4(size=48KiB) core:1 pu:2",
        "x86_64",
        x86("GenuineIntel", 6, 0x9A, "12th Gen Intel(R) Core(TM) i7-12700H"),
        *("--restrict", "0x55550303,0x03030303"),
    )
    for cluster in objects(root, "L2Cache")[6:]:
        cluster.set("cache_size", str(2 << 20))
        for l1 in objects(cluster, "L1Cache"):
            l1.set("cache_size", str(32 << 10))
    return root


MACHINES = {
    "laptop": laptop(),
    "two-sockets": topology(
        "package:2 [numa] l3:1(size=60MiB) l2:32(size=2MiB) l1d:1(size=48KiB) core:1 pu:2",
        "x86_64",
        x86("GenuineIntel", 6, 0x8F, "Intel(R) Xeon(R) Gold 6430"),
    ),
    "chiplets": topology(
        "package:1 [numa] l3:12(size=32MiB) l2:7(size=1MiB) l1d:1(size=32KiB) core:1 pu:2",
        "x86_64",
        x86("AuthenticAMD", 0x19, 0x11, "AMD EPYC 9634 84-Core Processor"),
    ),
    "arm": topology(  # AWS Graviton3
        "package:1 [numa] l3:1(size=32MiB) l2:64(size=1MiB) l1d:1(size=64KiB) core:1 pu:1",
        "aarch64",
        {"CPUImplementer": "0x41", "CPUPart": "0xd40"},
    ),
}

for name, root in MACHINES.items():
    ET.indent(root, " ")
    text = ET.tostring(root, encoding="unicode").replace(" />", "/>")
    Path(__file__).with_name(f"{name}.xml").write_text(f"{PROLOGUE}{text}\n", encoding="utf-8")
