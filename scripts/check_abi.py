"""Fails if a program that was built for the release's libheddle.so could break on this one.

The release's interface is recorded in scripts/release.abi, so the check needs neither tags nor
history, and works in a shallow clone and in a source archive.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

ROOT = Path(__file__).resolve().parents[1]
RECORD = ROOT / "scripts/release.abi"

# These may grow too, besides the structs that begin with struct_size.
HANDED_OUT = {"heddle_fact", "heddle_post_op_info", "heddle_rival", "heddle_tuning_progress"}

VERDICTS = {0: "keeps", 4: "breaks", 12: "breaks"}  # by abidiff's exit status

# Compilers differ in how they describe one type, so both sides come from the same one.
OPTIONS = ["-DCMAKE_C_COMPILER=gcc", "-DCMAKE_BUILD_TYPE=Debug"]
OPTIONS += ["-DHEDDLE_CLI=OFF", "-DHEDDLE_CUDA=OFF", "-DHEDDLE_PORTABLE_ONLY=ON"]

# Without the first, abidw loses the types of functions that the library itself calls.
ABIDW = ["--exported-interfaces-only", "--no-architecture", "--no-elf-needed", "--no-corpus-path"]


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        sys.exit(f"{shlex.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def make_private_structs_opaque(tree: Element, source: Path, build: Path) -> None:
    """abidw's --headers-dir goes by base names, and would take src/conv/plan.h for a public one."""
    for struct in list(tree.iter("class-decl")):
        file = Path(build, struct.get("filepath", "")).resolve()
        is_public = file.is_relative_to(source.resolve() / "include")
        if struct.attrib["name"].startswith("heddle_") and not is_public:
            opaque = {key: struct.attrib[key] for key in ("name", "id")}
            struct.clear()
            struct.attrib = {**opaque, "is-struct": "yes", "is-declaration-only": "yes"}


def keep_only_what_is_exported(tree: Element) -> None:
    """Leaves one unit, with the exported declarations and the types that they reach."""
    units = tree.findall("abi-instr")
    declarations = [declaration for unit in units for declaration in unit]
    types = {d.attrib["id"]: d for d in declarations if "id" in d.attrib}
    kept = [d for d in declarations if "elf-symbol-id" in d.attrib]
    for declaration in kept:  # which grows meanwhile
        for part in declaration.iter():
            for place in "filepath", "line", "column":
                part.attrib.pop(place, None)
            kept += [types.pop(value) for value in part.attrib.values() if value in types]
    for unit in units:
        tree.remove(unit)
    attributes = {"address-size": "64", "path": "heddle", "language": "LANG_C11"}
    ElementTree.SubElement(tree, "abi-instr", attributes).extend(kept)


def interface(source: Path, build: Path) -> Element:
    run("cmake", "-S", source, "-B", build, "-GNinja", *OPTIONS)
    run("cmake", "--build", build, "--target", "heddle")
    xml = run("abidw", *ABIDW, build / "libheddle.so")
    tree = ElementTree.fromstring(xml)
    for symbol in tree.iter("elf-symbol"):
        if f"elf-symbol-id='{symbol.get('name')}'" not in xml:
            sys.exit(f"abidw found no types for {symbol.get('name')}.")
    make_private_structs_opaque(tree, source, build)
    keep_only_what_is_exported(tree)
    return tree


def interface_at(revision: str, folder: Path) -> Element:
    commit = run("git", "rev-parse", "--short", f"{revision}^{{commit}}").strip()
    run("git", "archive", "--prefix=source/", "--output", folder / "old.tar", commit)
    run("tar", "--extract", "--file", folder / "old.tar", "--directory", folder)
    tree = interface(folder / "source", folder / "old")
    tree.set("path", commit)
    return tree


def write(tree: Element, file: Path) -> Path:
    """abidiff knows its format only with single quotes."""
    ElementTree.indent(tree)
    file.write_bytes(ElementTree.tostring(tree).replace(b'"', b"'") + b"\n")
    return file


def may_grow(struct: Element) -> bool:
    has_size = struct.find("data-member[1]/var-decl[@name='struct_size']") is not None
    return has_size or struct.get("name") in HANDED_OUT


def hide_growth(old: Element, new: Element) -> None:
    """Cuts the structs that may grow back to their old sizes.

    libabigail's own suppression for members at the end hides every other change to such a struct.
    It also passes a member that lands in the old padding, where old callers leave garbage.
    """
    sizes = {s.get("name"): s.get("size-in-bits") for s in old.iter("class-decl") if may_grow(s)}
    for struct in new.iter("class-decl"):
        size = sizes.get(struct.get("name"))
        if size and int(struct.get("size-in-bits", 0)) > int(size):
            struct.set("size-in-bits", size)
            for member in struct.findall("data-member"):
                if int(member.attrib["layout-offset-in-bits"]) >= int(size):
                    struct.remove(member)
    for array in new.iter("array-type-def"):  # abidiff works these out again from their elements
        array.attrib.pop("size-in-bits", None)


def compare(old: Element, folder: Path) -> int:
    """Another soname is a break too, as old programs would not find their library."""
    new = interface(ROOT, folder / "new")
    hide_growth(old, new)
    files = write(old, folder / "old.abi"), write(new, folder / "new.abi")
    command = ["abidiff", "--no-default-suppression", "--no-added-syms", *files]
    status = subprocess.run(command).returncode
    if status not in VERDICTS:
        sys.exit(f"abidiff failed with status {status}.")
    print(f"The library {VERDICTS[status]} the ABI of {old.attrib['path']}.")
    return status != 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("revision", nargs="?", help="compare with this one, not with the release")
    choice.add_argument("--record", metavar="REVISION", help="make this one the release")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.record:
            write(interface_at(arguments.record, folder), RECORD)
            return 0
        if arguments.revision:
            return compare(interface_at(arguments.revision, folder), folder)
        if not RECORD.exists():
            sys.exit(f"{RECORD} is missing: restore it, or write it with --record REVISION.")
        return compare(ElementTree.parse(RECORD).getroot(), folder)


if __name__ == "__main__":
    sys.exit(main())
