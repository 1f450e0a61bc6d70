"""Published models on real inputs: ONNX Runtime's results, and the right answers."""

import numpy as np
from huggingface_hub import hf_hub_download

import trained_models
from heddle.onnxruntime import report
from onnx_graphs import assert_close, heddle_session, left_out, plain_session


def run_both(path, feeds, tolerance=1e-4):
    session = heddle_session(path)
    results = session.run(None, feeds)
    assert_close(results, plain_session(path).run(None, feeds), tolerance)
    return session, results[0]


def test_piper_speaks_and_dnsmos_likes_it():
    session, speech = run_both(*trained_models.piper(), tolerance=2e-3)
    assert "ConvTranspose" not in [node.operation for node in left_out(session)]
    assert 0.5 < speech.size / 22_050 < 3

    session, [scores] = run_both(*trained_models.dnsmos(speech))
    assert not left_out(session)
    assert scores.min() > 2.5


def test_the_detector_finds_each_line():
    session, [[text]] = run_both(*trained_models.detector(), tolerance=2e-3)
    assert not left_out(session)
    assert report(session).regions == 1
    has_text = (text > 0.5).any(axis=1)
    assert np.count_nonzero(has_text[1:] & ~has_text[:-1]) == len(trained_models.LINES)


def test_the_recogniser_reads_each_line():
    session, scores = run_both(*trained_models.recogniser(), tolerance=2e-3)
    assert not left_out(session)
    assert report(session).regions == 1
    letters = ["", *session.get_modelmeta().custom_metadata_map["character"].splitlines(), ""]
    for line, best in zip(trained_models.LINES, scores.argmax(axis=-1), strict=True):
        changes = best[np.r_[True, best[1:] != best[:-1]]]
        assert "".join(letters[each] for each in changes) == line.replace(" ", "")


def test_a_bert_is_one_region_and_its_int8_form_is_left():
    ids = np.array([[101, 1996, 2002, 20338, 13695, 2169, 11689, 102, 0, 0]])
    feeds = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}
    for name, regions in ("model", 1), ("model_quantized", 0):
        path = hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}.onnx")
        summary = report(run_both(path, feeds)[0])
        assert summary.regions == regions
        assert [step.algorithm for step in summary.steps].count("attention") == 6 * regions
