"""Runs the programs in examples/, and the snippets of the README and the manual."""

import re
import sys
from pathlib import Path

import pytest

from programs import output_of, output_of_script

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build/release"


def snippets(language):
    """Each is a program of its own, named by its page and line."""
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")]):
        text = page.read_text(encoding="utf-8")
        for match in re.finditer(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            line = text.count("\n", 0, match.start()) + 1
            yield pytest.param(match[1], id=f"{page.name}:{line}")


def test_convolve_in_c_and_python():
    corner = f"{4 * 64 * 0.5} in the corner"
    assert corner in output_of(BUILD / "example_convolve")
    assert corner in output_of(sys.executable, ROOT / "examples/convolve.py")


def test_sequence_in_c():
    assert f"logit is {(2 * 2 + 1) * 32 * 0.5}." in output_of(BUILD / "example_sequence")


def test_classify_sees_a_cat_as_pytorch_does():
    output = output_of(sys.executable, ROOT / "examples/classify.py", may_warn=True)
    assert "cat" in output.splitlines()[0]
    assert "The top five are PyTorch's" in output
    assert float(re.search(r"by at most (\S+)\.\n", output)[1]) <= 1e-4
    assert re.search(r"Heddle takes [\d.]+ ms, PyTorch [\d.]+ ms", output)


def test_detect_finds_a_cup_as_pytorch_does(tmp_path):
    options = "--size", "224", "--out", tmp_path / "boxes.png"
    output = output_of(sys.executable, ROOT / "examples/detect.py", *options, may_warn=True)
    assert re.search(r"^cup \d+%", output, re.MULTILINE)
    assert "are PyTorch's" in output
    assert float(re.search(r"Heddle ran ([\d.]+)%", output)[1]) > 90
    assert (tmp_path / "boxes.png").read_bytes().startswith(b"\x89PNG")


def test_a_volume_gets_pytorchs_labels():
    sizes = "--size", "40", "--window", "32"
    output = output_of(sys.executable, ROOT / "examples/segment_volume.py", *sizes, may_warn=True)
    assert "Of 64,000 labels, 0 differ" in output
    assert "Heddle ran 100% of the multiply-adds" in output


def test_binary_embeddings_are_the_librarys():
    output = output_of(sys.executable, ROOT / "examples/binary_embeddings.py", may_warn=True)
    assert "The bits are those of sentence-transformers" in output
    assert "loom" in output  # among the nearest three


@pytest.mark.parametrize("source", list(snippets("python")))
def test_python_snippet(source, tmp_path):
    output_of_script(source, folder=tmp_path, may_warn=True)


@pytest.mark.parametrize("source", list(snippets("c")))
def test_c_snippet(source, tmp_path):
    (tmp_path / "snippet.c").write_text(source, encoding="utf-8")
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"]
    libraries = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lheddle", "-lm"]
    output_of("cc", *flags, "snippet.c", *libraries, "-o", "snippet", folder=tmp_path)
    output_of(tmp_path / "snippet", folder=tmp_path)
