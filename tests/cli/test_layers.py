"""The ways of naming layers: flags, descriptors, files and networks."""

import os
import re
from collections import Counter

import pytest
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st

SMALL = "mb1ic4ih8oc4kh3"
FLAGS = ["--in-channels", 4, "--out-channels", 6, "--size", "9x12", "--kernel", "3x2"]


def layers(cli, *arguments, **options):
    return cli.json("plan", *arguments, **options)["layers"]


def shape(cli, *arguments):
    [layer] = layers(cli, *arguments)
    return layer["problem"]


@pytest.mark.parametrize(
    ("descriptor", "expected"),
    [
        ("ic3ih8oc5kh3", {"batch": 2, "in_channels": 3, "out_channels": 5, "output_size": [6, 6]}),
        ("ic3ih8oc5oh8kh3", {"padding": [[1, 1], [1, 1]]}),
        ("ic3ih8oc5oh8kh4", {"padding": [[1, 2], [1, 2]]}),
        ("ic3ih8oc5kh1sh2", {"output_size": [4, 4], "padding": [[0, -1], [0, -1]]}),
        ("ic3ih8oc5oh2kh3ph1", {"padding": [[1, -5], [1, -5]]}),
        ("ic3ih8oc5kh3dh0", {"dilation": [1, 1]}),
        ("ic3ih8oc5kh3dh1", {"dilation": [2, 2], "output_size": [4, 4]}),
        ("g4mb7ic8ih8oc12kh3", {"groups": 4, "batch": 7, "in_channels": 8, "out_channels": 12}),
        ("ic3ih9iw7oc5kh3kw1sh2ph1", {"stride": [2, 1], "padding": [[1, 1], [0, 0]]}),
        ("ic3iw9oc5kw3pw1", {"size": [1, 9], "kernel": [1, 3], "output_size": [1, 9]}),
        ("ic3oc5id1od1kd1ih8kh3", {"size": [8, 8], "output_size": [6, 6]}),
        ("ic3oc5_id1od1kd1sd2dd1pd0_ih8kh3_iw5kw1", {"size": [8, 5], "stride": [1, 1]}),
        ("ic3oc5id1kd1iw9kw3", {"size": [1, 9]}),
        ("ic3oc5id1kd1", {"size": [1, 1], "kernel": [1, 1]}),
        ("ic3oc5id4kd3", {"size": [4, 4, 4], "output_size": [2, 2, 2]}),
        ("ic3oc5id4kd1sd2ih8kh3", {"size": [4, 8, 8], "stride": [2, 1, 1], "kernel": [1, 3, 3]}),
        ("ic3oc5id1od2kd1ih8kh3iw5kw2dw1", {"output_size": [2, 6, 3], "dilation": [1, 1, 2]}),
        ("ic3oc5id1kd3pd1iw8kw3", {"size": [1, 1, 8], "padding": [[1, 1], [0, 0], [0, 0]]}),
        ("mb1_ic8oc4_ih6oh6kh3sh1dh0ph1_iw5ow5kw1sw1dw0pw0", {"size": [6, 5], "kernel": [3, 1]}),
    ],
)
def test_descriptors_follow_benchdnn(cli, descriptor, expected):
    assert expected.items() <= shape(cli, descriptor).items()


@pytest.mark.parametrize(
    ("descriptor", "cause"),
    [
        ("ic3ih8kh3", "oc is missing"),
        ("ic3oc3", "ih is missing"),
        ("ic3ih8iw8oc3kh3", "kw is missing"),
        ("ic3ih8oc3kh3sh0", "sh is 0"),
        ("ic3ih8oc3kh3ih9", "ih is given twice"),
        ("ic3ih8oc3kh", "kh must be followed by digits"),
        ("ic3ih8oc3kh3zz1", "'zz1'"),
        ("ic3ih2oc3kh3sh2", "the kernel spans 3"),
        ("ic3id4ih8oc3kh3", "kd is missing"),
        ("ic3ih8oc3kd3kh3", "id is missing"),
        ("ic3id1ih8oc3kd3kh3", "the kernel spans 3, but id"),
        ("g2ic3ih8oc4kh3", "groups"),
        ("ic3ih99999999999999999999oc3kh3", "past the limit"),
        ("mb2147483647ic2147483647ih2147483647oc1kh1", "elements"),
        ("ic1ih1oc1oh2147483647kh2147483647sh2147483647dh2147483647", "but must be"),
        (SMALL + 'n"open', "quote"),
        (SMALL + "n" + "a" * 256, "255 bytes"),
        ("resnet19", "resnet18, resnet50, vgg16, unet, mobilenet_v2"),
    ],
)
def test_bad_descriptors_name_their_cause(cli, descriptor, cause):
    assert cause in cli.refusal("plan", descriptor)


@pytest.mark.parametrize(
    ("spelling", "name", "count"),
    [
        ("", None, 1),
        ('n"a b"', "a b", 1),
        ("_nbare", "bare", 1),
        ('n"net:block*3"', "net:block", 3),
        ("na*b", "a*b", 1),
        ("n卷积%s\\\t", "卷积%s\\\t", 1),
        (os.fsdecode(b"ncaf\xe9"), r"caf\xe9", 1),
    ],
)
def test_names_stay_text(cli, spelling, name, count):
    [layer] = layers(cli, SMALL + spelling)
    assert (layer["name"], layer["count"]) == (name, count)


def test_names_cannot_break_a_table(cli):
    rows = cli("plan", SMALL + "n卷积", SMALL + "nabcd", SMALL + "n\x1b\n").stdout.splitlines()[3:]
    assert rows[0].replace("卷积", "abcd") == rows[1]
    assert rows[2].startswith(r"\x1b\x0a ")


@pytest.mark.parametrize(
    ("flags", "padding"),
    [
        ([], [[0, 0], [0, 0]]),
        (["--padding", "valid"], [[0, 0], [0, 0]]),
        (["--padding", "2"], [[2, 2], [2, 2]]),
        (["--padding", "1x2"], [[1, 1], [2, 2]]),
        (["--padding", "1,2"], [[1, 1], [2, 2]]),
        (["--padding", "0:1"], [[0, 1], [0, 1]]),
        (["--padding", "-1:2x3:4"], [[-1, 2], [3, 4]]),
        (["--padding", "same"], [[1, 1], [0, 1]]),
        (["--padding", "same", "--stride", 2, "--dilation", "1x3"], [[1, 1], [1, 1]]),
    ],
)
def test_padding_flags(cli, flags, padding):
    assert shape(cli, "conv", *FLAGS, *flags)["padding"] == padding


@pytest.mark.parametrize(
    ("flags", "label"),
    [
        ("--size 9 --kernel 3 --padding 1 --stride 2 --dimensions 1", "1x9 -> 6 k1x3 s1x2 p0x1"),
        ("--size 9 --kernel 3 --padding 1 --dimensions 3", "9x9x9 -> 6 k3 p1"),
        ("--size 5x6x7 --kernel 3 --padding same --dilation 2", "5x6x7 -> 6 k3 p2 d2"),
        ("--size 9 --kernel 1x3x3 --padding 0x1:2x3 --groups 2", "9x9x9 -> 6 k1x3x3 p0x1x3 g2"),
    ],
)
def test_one_number_stands_for_every_axis_of_the_layer(cli, flags, label):
    assert cli.layer("plan", *FLAGS[:4], *flags.split())["shape"] == f"1x4x{label} nhwc"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "resnet18"),
        (FLAGS[:-2], "--kernel is missing"),
        ([*FLAGS, "--stride", "2x"], "N, HxW or DxHxW"),
        ([*FLAGS, "--stride", "0"], "N, HxW or DxHxW"),
        ([*FLAGS, "--stride", "1x1x1x1"], "N, HxW or DxHxW"),
        (
            [*FLAGS, "--stride", "1x2x2"],
            "--size is '9x12', which is for 2 axes, but the layer is 3",
        ),
        ([*FLAGS, "--dimensions", 1], "the layer is 1-D"),
        (["resnet18", "--dimensions", 3], "cannot go with 'resnet18'"),
        ([*FLAGS, "--padding", "1,1,1,1"], "TOP:BOTTOM"),
        ([*FLAGS, "--groups", 4], "groups"),
        (["resnet18", "--stride", 2], "cannot go with 'resnet18'"),
        ([SMALL, "--post-ops", "swish"], "relu[:SLOPE]"),
        ([SMALL, "--post-ops", "relu:0.1x"], "relu[:SLOPE]"),
        ([SMALL, "--post-ops", "sum:1:2"], "sum[:SCALE]"),
        ([SMALL, "--post-ops", "clamp:0"], "clamp:LOW:HIGH"),
        ([SMALL, "--post-ops", "relu," * 9], "limit of 8"),
        ([SMALL, "--post-ops", "relu", "--pass", "backward-weights"], "post"),
        ([SMALL, "--packing", "ahead", "--pass", "backward-weights"], "--packing"),
    ],
)
def test_bad_flags_name_their_cause(cli, arguments, cause):
    assert cause in cli.refusal("plan", *arguments)


axes = st.tuples(*[st.integers(*r) for r in [(12, 30), (1, 4), (1, 3), (1, 3), (-1, 4), (-1, 4)]])


@given(st.lists(axes, min_size=1, max_size=3))
def test_a_printed_descriptor_gives_the_same_layer(cli, axes):
    names = ["size", "kernel", "stride", "dilation"]
    flags = [f"--{name}=" + "x".join(str(axis[i]) for axis in axes) for i, name in enumerate(names)]
    flags.append("--padding=" + "x".join("{}:{}".format(*axis[4:]) for axis in axes))
    flags.append(f"--dimensions={len(axes)}")
    [first] = layers(cli, *FLAGS[:4], *flags)
    second = shape(cli, first["problem"]["descriptor"])
    for described in first["problem"], second:  # trailing padding that no output reads may differ
        described["padding"] = [before for before, _ in described["padding"]]
    assert second == first["problem"]


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_editors_save_them(cli, tmp_path, start, newline):
    lines = ["# layers", "", f'  {SMALL}n"a #1"\t# first', f"{SMALL}nb {SMALL}nc*2#", f"{SMALL}nd"]
    path = tmp_path / "layers.txt"
    path.write_bytes((start + newline.join(lines)).encode())
    assert [layer["name"] for layer in layers(cli, path)] == ["a #1", "b", "c", "d"]
    path.write_bytes((start + newline.join([*lines, "ic3"])).encode())
    assert layers(cli, path)[-1]["skipped"] == f"{path}:6: oc is missing"


@pytest.mark.parametrize("command", ["plan", "check", "bench --seconds 0", "tune --seconds 0.01"])
def test_what_cannot_run_is_named_by_file_and_line_and_the_others_run(cli, tmp_path, command):
    lines = [
        "Layers of 2 models",
        "-------",
        f"ic3id2ih8oc3kd3kh3 {SMALL}na",
        "g2ic3ih8oc4kh3",
        f"{SMALL}id1kd1od1nb",
    ]
    (tmp_path / "layers").write_text("\n".join(lines))
    found = cli.json(*command.split(), "layers", cwd=tmp_path)["layers"]
    assert [layer["name"] for layer in found if "algorithm" in layer] == ["a", "b"]
    reasons = [layer["skipped"] for layer in found if layer["skipped"]]
    causes = ["'Layers'", "'-------'", "spans 3", "groups"]
    for number, (reason, cause) in enumerate(zip(reasons, causes, strict=True), 1):
        assert reason.startswith(f"layers:{number}: ")
        assert cause in reason
    table, skipped = cli(*command.split(), "layers", cwd=tmp_path).stdout.split("Skipped:")
    assert table.startswith("conv forward, with")
    assert re.search(r"ic3id2ih8oc3kd3kh3 +layers:3: the kernel spans 3", skipped)


@pytest.mark.parametrize(
    ("operation", "bad", "good", "cause"),
    [
        ("conv", "mb1000ic1000ih1000oc1kh1", SMALL, "memory"),
        ("batch-norm", "mb1ic4", "mb2ic4ih3", "value"),
        ("softmax", "4x0", "4x9", "ROWSxWIDTH"),
        ("softmax", "rows 4x8", "4x9", "ROWSxWIDTH"),
    ],
)
def test_a_file_is_an_error_only_if_nothing_runs(cli, operation, bad, good, cause):
    skipped, run = cli.json("check", operation, "-", input=f"{bad}\n{good}")["layers"]
    assert re.match(f"standard input:1: .*{cause}", skipped["skipped"])
    assert run["passed"]
    assert "standard input:2: " in cli.refusal("check", operation, "-", input=f"\n{bad}")


def test_sources_combine_and_batch_applies_to_all(cli):
    found = layers(cli, "-", "vgg16", SMALL, "--batch", 3, input=SMALL + "npiped\n")
    assert [layer["name"] for layer in found[:2]] == ["piped", "features.0"]
    assert [layer["problem"]["batch"] for layer in found] == [3] * 11


BAD_FILES = {
    "holds no descriptor": b"# nothing\n",
    "layers:1: 'some' is not a descriptor": b"some text\n" * 20000,
    "not UTF-8": SMALL.encode("utf-16"),
    "descriptors only": b"--dir=FWD_B " + SMALL.encode(),
    "limit of 1048576 bytes": b"#" * (2**20 + 1),
    "limit of 10000": f"{SMALL}\n".encode() * 10001,
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_files_name_their_cause(cli, tmp_path, cause):
    (tmp_path / "layers").write_bytes(BAD_FILES[cause])
    assert cause in cli.refusal("plan", tmp_path / "layers")


def test_a_folder_is_no_file(cli, tmp_path):
    assert "Is a directory" in cli.refusal("plan", tmp_path)


@pytest.mark.parametrize("network", ["resnet18", "resnet50", "vgg16", "mobilenet_v2"])
def test_networks_are_torchvisions(cli, network):
    expected, actual = Counter(), Counter()

    def record(conv, inputs, y):
        if isinstance(conv, torch.nn.Conv2d):
            sizes = (*inputs[0].shape, *y.shape[1:], *conv.kernel_size, *conv.stride)
            expected[(*sizes, *conv.padding, conv.groups)] += 1

    with torch.device("meta"), torch.nn.modules.module.register_module_forward_hook(record):
        getattr(torchvision.models, network)().eval()(torch.empty(1, 3, 224, 224))
    for layer in layers(cli, network):
        s = layer["problem"]
        sizes = (s["batch"], s["in_channels"], *s["size"], s["out_channels"], *s["output_size"])
        padding = [before for before, _ in s["padding"]]
        actual[(*sizes, *s["kernel"], *s["stride"], *padding, s["groups"])] += layer["count"]
    assert actual == expected


def test_unet_has_the_original_sizes(cli):
    shapes = [layer["problem"] for layer in layers(cli, "unet")]
    assert len(shapes) == 23
    assert (shapes[0]["in_channels"], shapes[0]["size"]) == (1, [572, 572])
    assert (shapes[9]["out_channels"], shapes[9]["output_size"]) == (1024, [28, 28])
    assert (shapes[-1]["out_channels"], shapes[-1]["output_size"]) == (2, [388, 388])
