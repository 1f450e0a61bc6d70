"""check_abi.py [REVISION]

Fails if a program that was built for that revision's libheddle.so could break on the working
tree's. The default is the last release: the highest tag such as v1.2.3.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

# These may grow too, besides the structs that begin with struct_size.
HANDED_OUT = {"heddle_fact", "heddle_rival", "heddle_tuning_progress"}

VERDICTS = {0: "keeps", 4: "breaks", 12: "breaks"}  # by abidiff's exit status

OPTIONS = ["-DHEDDLE_CLI=OFF", "-DHEDDLE_CUDA=OFF", "-DHEDDLE_PORTABLE_ONLY=ON"]


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def interface(source: Path, build: Path) -> ElementTree.Element:
    run("cmake", "-S", source, "-B", build, "-GNinja", "-DCMAKE_BUILD_TYPE=Debug", *OPTIONS)
    run("cmake", "--build", build, "--target", "heddle")
    # Without this option, abidw loses the types of functions that the library itself calls.
    xml = run("abidw", "--exported-interfaces-only", build / "libheddle.so")
    tree = ElementTree.fromstring(xml)
    for symbol in tree.iter("elf-symbol"):
        if f"elf-symbol-id='{symbol.get('name')}'" not in xml:
            sys.exit(f"abidw found no types for {symbol.get('name')}.")
    # abidw's --headers-dir goes by base names, and would take src/conv/plan.h for a public header.
    for struct in list(tree.iter("class-decl")):
        file = Path(build, struct.get("filepath", "")).resolve()
        is_public = file.is_relative_to(source.resolve() / "include")
        if struct.attrib["name"].startswith("heddle_") and not is_public:
            opaque = {key: struct.attrib[key] for key in ("name", "id")}
            struct.clear()
            struct.attrib = {**opaque, "is-struct": "yes", "is-declaration-only": "yes"}
    return tree


def may_grow(struct: ElementTree.Element) -> bool:
    has_size = struct.find("data-member[1]/var-decl[@name='struct_size']") is not None
    return has_size or struct.get("name") in HANDED_OUT


def hide_growth(old: ElementTree.Element, new: ElementTree.Element) -> None:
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


def compare(revision: str, folder: Path) -> int:
    run("git", "archive", "--prefix=source/", "--output", folder / "old.tar", revision)
    run("tar", "--extract", "--file", folder / "old.tar", "--directory", folder)
    old, new = interface(folder / "source", folder / "old"), interface(Path.cwd(), folder / "new")
    if old.get("soname") != new.get("soname"):
        print(f"{new.get('soname')} promises nothing to programs built for {old.get('soname')}.")
        return 0
    hide_growth(old, new)
    files = [folder / "old.xml", folder / "new.xml"]
    for file, tree in zip(files, (old, new), strict=True):
        file.write_bytes(ElementTree.tostring(tree).replace(b'"', b"'"))
    status = subprocess.run(["abidiff", "--no-added-syms", *files]).returncode
    if status not in VERDICTS:
        sys.exit(f"abidiff failed with status {status}.")
    print(f"The library {VERDICTS[status]} the ABI of {revision}.")
    return status != 0


def main() -> int:
    os.chdir(run("git", "rev-parse", "--show-toplevel").strip())
    releases = run("git", "tag", "--merged", "HEAD", "--sort=-version:refname", "--list", "v[0-9]*")
    revisions = sys.argv[1:] or releases.split()
    if not revisions:
        print("This repository has no tag of a release, so there is no ABI to keep yet.")
        return 0
    with tempfile.TemporaryDirectory() as folder:
        return compare(revisions[0], Path(folder))


if __name__ == "__main__":
    sys.exit(main())
