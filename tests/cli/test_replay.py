"""heddle bench on logs.

Those under logs/ are whole outputs of ONEDNN_VERBOSE=1: of one program with all kinds of
primitives on oneDNN 2.6 and 3.13, and of a small model's training steps in PyTorch.
"""

import re
from pathlib import Path

import pytest

LOGS = Path(__file__).parent / "logs"
ONEDNN3 = (LOGS / "onednn3.txt").read_text()
CONV = next(line for line in ONEDNN3.splitlines() if ",convolution," in line)
NORM = next(line for line in ONEDNN3.splitlines() if ",batch_normalization," in line)


def replay(cli, *arguments, **options):
    return cli.json("bench", *arguments, "--seconds", 0, **options)


def rows(report):
    return [(f"{c['operation']} {c['pass']}", c["shape"], c["count"]) for c in report["layers"]]


def only_call(cli, line):
    [call] = replay(cli, "-", input=line)["layers"]
    return call


@pytest.mark.parametrize("name", ["onednn2-timestamps", "onednn3"])
def test_both_versions_give_the_programs_calls(cli, name):
    report = replay(cli, LOGS / f"{name}.txt")
    run = [row for row, call in zip(rows(report), report["layers"], strict=True) if "error" in call]
    assert run == [
        ("conv forward", "2x32x14x14 -> 32 k3 p1 nhwc", 3),
        ("conv backward-data", "2x32x14x14 -> 32 k3 p1 nhwc", 1),
        ("conv backward-weights", "2x32x14x14 -> 32 k3 p1 nhwc", 1),
        ("conv forward", "2x32x14x14 -> 32 k3 p1 nhwc +sum +relu", 2),
        ("conv forward", "2x32x14x14 -> 32 k3 s2 g32 nhwc +clamp", 1),
        ("conv forward", "2x32x14x14 -> 32 k3 p1 nhwc +gelu", 1),
        ("conv forward", "1x8x6x6x6 -> 8 k3 p1 nhwc", 1),
        ("conv backward-data", "2x16x28x28 -> 32 k4 s2 p1 nhwc", 1),  # a deconvolution
        ("batch-norm training", "2x32x196 float32 nhwc", 2),
        ("batch-norm backward", "2x32x196 float32 nhwc", 1),
        ("batch-norm inference", "2x32x196 float32 nchw +relu", 1),
        ("batch-norm training", "8x32x1 float32 nchw", 1),
        ("batch-norm training", "2x16x144 float32 nhwc", 1),
    ]
    reasons = [call["skipped"] for call in report["layers"] if call["skipped"]]
    assert ["in u8" in reason for reason in reasons] == [True]
    assert [other["operation"] for other in report["other_primitives"]] == ["reorder"]
    assert report["log"]["library"].startswith(f"oneDNN {name[6]}.")
    assert report["passed"]


def test_totals_add_up(cli):
    text = (LOGS / "pytorch.txt").read_text()
    times = [float(line.split(",")[-1]) / 1e3 for line in text.splitlines() if ",exec," in line]
    report = replay(cli, LOGS / "pytorch.txt")
    assert report["whole_log"]["count"] == len(times)
    assert report["whole_log"]["logged_seconds"] == pytest.approx(sum(times))
    run = [call for call in report["layers"] if not call["skipped"]]
    assert len(run) == len(report["layers"])
    total = report["total"]
    for key in "seconds", "logged_seconds":
        assert total[key] == pytest.approx(sum(call["count"] * call[key] for call in run))
    assert total["speedup"] == pytest.approx(total["logged_seconds"] / total["seconds"])
    rest = sum(times) - total["logged_seconds"]
    assert report["whole_log"]["seconds"] == pytest.approx(total["seconds"] + rest)


def test_the_table_has_the_total_and_what_was_not_run(cli):
    text = cli("bench", LOGS / "onednn3.txt", "--seconds", 0).stdout
    assert "oneDNN 3.13.4, with Intel AVX2 on 2 threads" in text
    assert re.search(r"\ntotal +17 .* [\d.]+x\n", text)
    assert "in u8" in text.split("Skipped:")[1]
    assert "do not compare" in cli("bench", "-", "--threads", 1, input=ONEDNN3[:900]).stdout


CLEAN = f"{CONV}\n{NORM}\n{CONV}\n"
FORMS = {
    "crlf and a mark": ("\ufeff" + CLEAN.replace("\n", "\r\n\r\n")).encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "a launcher's words": re.sub("(?m)^o", "[rank 0] 12:00:01,5 \x1b[32mo", CLEAN).encode(),
    "lines that run together": CLEAN.replace("\n", "").encode(),
    "progress bars and bytes": b"\xff\x00 10%\r" + CLEAN.encode().replace(b"\n", b"\n20%|##\r"),
    "decimal commas": re.sub(r"(\d)\.(\d+)\n", r"\1,\2\n", CLEAN).encode(),
    "the old name": CLEAN.replace("onednn_verbose,v1,primitive", "dnnl_verbose").encode(),
    "creation too": (CLEAN + CLEAN.replace(",exec,", ",create:cache_miss,")).encode(),
    "a long prelude": b"warming up\n" * 200_000 + CLEAN.encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_logs_as_people_have_them(cli, tmp_path, form):
    (tmp_path / "log").write_bytes(FORMS[form])
    report = replay(cli, tmp_path / "log")
    assert [count for *_, count in rows(report)] == [2, 1]
    logged = sum(float(line.split(",")[-1]) for line in CLEAN.splitlines()) / 1e3
    assert report["total"]["logged_seconds"] == pytest.approx(logged)
    assert report["log"]["damaged_lines"] == 0


def test_a_damaged_line_is_named_and_left_out(cli):
    done = cli("bench", "-", "--seconds", 0, input=f"{CONV}\n\n{NORM[:-20]}\n{CONV}x\n")
    assert re.findall(r"standard input:(\d): the line is left out", done.stderr) == ["3", "4"]
    assert "2 damaged lines" in done.stdout


@pytest.mark.parametrize("time", ["0.25", "0,25"])
@pytest.mark.parametrize("fields", [",", ",,", "lda:16 attr-post-ops:sum:1 ,", "lda:16 ,,"])
def test_a_gemm_is_listed_as_not_run(cli, fields, time):
    """Older versions of oneDNN give these lines one field less than all others."""
    tensors = " ".join(f"{name}_f32::blocked:ab:f0" for name in ("src", "wei", "dst"))
    gemm = f"onednn_verbose,exec,cpu,gemm_api,,undef,{tensors},{fields}4x6:6x5,{time}"
    log = f"{gemm}\n{CONV}\n{gemm}\n"
    others = replay(cli, "-", input=log)["other_primitives"]
    assert others == [{"operation": "gemm_api", "count": 2, "logged_seconds": 0.00025}]
    done = cli("bench", "-", "--seconds", 0, input=log)
    assert re.search(r"not run:\ngemm_api +2 +500 us", done.stdout)
    assert not done.stderr


@pytest.mark.parametrize(
    ("axes", "whole", "broadcast"),
    [
        ("iw9ow7kw3", 7, 3),
        ("ih1oh1kh1_iw9ow7kw3", 11, 7),
        ("id4od4kd1_ih5oh3kh3_iw9ow7kw3", 30, 15),
    ],
)
def test_an_addition_is_a_sum_only_along_all_axes(cli, axes, whole, broadcast):
    line = re.sub("_ih14.*,", f"_{axes},", CONV).replace(",,", ",attr-post-ops:binary_add:f32:{},")
    assert only_call(cli, line.format(whole))["shape"].endswith("+sum")
    assert "binary_add" in only_call(cli, line.format(broadcast))["skipped"]


def test_a_transposed_convolution_with_a_depth(cli):
    line = re.sub("_ih14.*,", "_id3od6kd2sd2pd0_ih4oh8kh2sh2ph0_iw5ow5kw1sw1pw0,", CONV)
    call = only_call(cli, line.replace(",convolution,", ",deconvolution,"))
    assert (call["pass"], call["passed"]) == ("backward-data", True)
    assert call["shape"] == "2x32x6x8x5 -> 32 k2x2x1 s2x2x1 nhwc"


def test_a_convolution_with_a_depth_of_one_runs(cli):
    flat = CONV.replace("_ih14", "_id1od1kd1sd1dd0pd0_ih14").replace("acdb", "acdeb")
    assert only_call(cli, flat)["shape"] == "2x32x14x14 -> 32 k3 p1 nhwc"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (CONV.replace(",cpu,", ",gpu:0,"), "gpu:0 engine"),
        (CONV.replace("f32", "s8"), "in s8"),
        (CONV.replace("mb2_", "mb2000000_").replace("14", "140"), "memory"),
        (CONV.replace("mb2_", "mb" + "9" * 30), "past the limit"),
        (CONV.replace(",,", ",attr-post-ops:binary_add:f32:2,"), "binary_add"),
        (CONV.replace(",,", ",attr-post-ops:eltwise_swish:1.702,"), "with those numbers"),
        (CONV.replace(",,", ",attr-post-ops:eltwise_sqrt,"), "lacks the post-op eltwise_sqrt"),
        (NORM.replace(",,", ",attr-post-ops:eltwise_relu:0.1,"), "other than a plain ReLU"),
        (NORM.replace("f32", "s8"), "in s8"),
        (NORM.replace("ih14", "ih" + "9" * 30), "past the limit"),
        (NORM.replace("mb2ic32ih14iw14", "mb1ic32"), "value"),
    ],
    ids=range(11),
)
def test_what_cannot_run_has_its_reason(cli, line, cause):
    assert cause in only_call(cli, line)["skipped"]


def test_fused_and_frozen_forms(cli):
    added = CONV.replace(",,", ",attr-post-ops:binary_add:f32:15+eltwise_clip:0:1e+06,")
    assert only_call(cli, added)["shape"].endswith("+sum +clamp")
    chain = "eltwise_swish:1+eltwise_hardswish:0.166667:0.5+prelu:2+binary_mul:f32:15"
    call = only_call(cli, CONV.replace(",,", f",attr-post-ops:{chain},"))
    assert call["shape"].endswith("+silu +hardswish +prelu +product")
    assert call["passed"]
    call = only_call(cli, added.replace("f32", "bf16"))
    assert " bfloat16 " in call["shape"]
    assert call["passed"]
    norm = NORM.replace("f32", "bf16").replace("flags:CH", "flags:GCHA")
    call = only_call(cli, norm.replace("forward_training", "backward"))
    assert call["pass"] == "backward-frozen"
    assert call["shape"] == "2x32x196 bfloat16 nhwc +addend +relu"
    assert call["passed"]


def test_heddles_own_log_replays_the_same_calls(cli):
    verbose = {"env": {"HEDDLE_VERBOSE": "1"}}
    calls = [
        "mb2ic8ih9iw7oc8kh3kw2sh2ph1 --post-ops sum,relu --layout nchw --algorithm direct",
        "mb1ic8ih9oc8kh3 --pass backward-weights --threads 1 --max-workspace 1M --reproducible",
        "mb1ic8ih9oc8kh1 --arithmetic float32",
        "rms-norm --rows 5 --width 33 --dtype bfloat16 --residual",
        "softmax --rows 5 --width 33 --inner 3 --pass backward",
        "bitpack --rows 5 --width 33 --dtype int8 --per-column",
    ]
    log = "".join(cli("check", *call.split(), **verbose).stderr for call in calls)
    log += cli("bench", "-", "--seconds", 0, input=NORM, **verbose).stderr

    def untimed(text):
        return list(dict.fromkeys(line.rpartition("|")[0] for line in text.splitlines()))

    assert len(untimed(log)) == len(calls) + 1
    again = cli("bench", "-", "--seconds", 0, input=log, **verbose)
    assert untimed(again.stderr) == untimed(log)
    assert "\ntotal " in again.stdout
    assert not cli("check", *calls[3].split(), env={"HEDDLE_VERBOSE": "0"}).stderr


def test_the_stages_of_batch_norm(cli):
    line = "heddle_call | cpu threads=1 | batch-norm pass={} shape=1x3x4 | any | time_ns=9\n"
    stages = ["moments", "merge", "apply", "backward-sums", "backward-apply", "fold"]
    layers = replay(cli, "-", input="".join(map(line.format, stages)))["layers"]
    assert [layer["pass"] for layer in layers if layer["speedup"]] == stages


def test_flags_count_for_more_than_the_log(cli):
    def plans(*words):
        return cli.json("plan", *words, "-", input=CLEAN)["layers"]

    conv, norm = plans("--layout", "nchw", "--algorithm", "direct")
    assert (conv["problem"]["layout"], norm["problem"]["layout"]) == ("nchw", "nhwc")
    assert conv["algorithm"].startswith("direct")
    assert plans("batch-norm", "--algorithm", "unbalanced")[1]["algorithm"] == "unbalanced"


def test_a_logged_cap_on_packed_weights_holds(cli):
    problem = "conv layout=nhwc packed=yes channels=64:64 size=99x99 kernel=3x3"
    line = f"heddle_call | cpu threads=1 max_packed={64 * 64 * 9 * 4} | {problem} | any | time_ns=9"
    facts = {fact["name"]: fact["value"] for fact in cli.layer("plan", "-", input=line)["facts"]}
    assert facts["packed_weights_bytes"] == 64 * 64 * 9 * 4


def test_a_gpus_call_has_no_logged_time(cli):
    line = "heddle_call | cuda threads=0 | rows operation=softmax shape=4x9x1 | warp | launched"
    call = only_call(cli, line)
    assert call["logged_seconds"] is None
    assert (call["skipped"] is None) == cli.has_gpu


def test_a_failed_check_is_the_exit_status(cli):
    done = cli("bench", "-", "--tolerance", 0, input=CONV, status=1)
    assert "FAILED" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "text", "cause"),
    [
        (["bench"], ONEDNN3.split("onednn_verbose,v1,primitive,exec")[0], "has no call"),
        (["bench"], "epoch 1, loss 2.31\n", "no line of ONEDNN_VERBOSE=1"),
        (["bench", "resnet18"], CONV, "cannot go with networks"),
        (["bench", "--batch", 4], CONV, "--batch cannot go with a log"),
        (["check"], CONV.replace("f32", "s8"), "in s8"),
        (["bench"], "\n".join(CONV.replace("mb2", f"mb{i}") for i in range(10001)), "of 10000"),
    ],
    ids=range(6),
)
def test_bad_calls(cli, arguments, text, cause):
    assert cause in cli.refusal(*arguments, "-", input=text)
