"""Makes the Piper voice speak into a WAV file, through ONNX Runtime on Heddle.

    pip install . onnxruntime huggingface-hub
    python examples/speak.py [--text TEXT] [--output speech.wav]

The voice comes from huggingface.co. Your own text needs the program espeak-ng, for its phonemes.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
import wave
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

import heddle

VOICES, VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"

# "The heddle lifts each thread of the warp in its turn."
PHONEMES = "ðə hˈɛdəl lˈɪfts ˈiːtʃ θɹˈɛd ʌvðə wˈɔːɹp ɪn ɪts tˈɜːn."  # noqa: RUF001


def phonemes_of(text: str) -> str:
    if not shutil.which("espeak-ng"):
        sys.exit("--text needs espeak-ng. On Debian or Ubuntu: sudo apt install espeak-ng")
    command = ["espeak-ng", "-q", "--ipa", "-v", "en-us", "--stdin"]
    clauses = subprocess.check_output(command, input=text, encoding="utf-8").splitlines()
    return ", ".join(filter(None, map(str.strip, clauses))) + "."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--text")
    parser.add_argument("--output", default="speech.wav")
    arguments = parser.parse_args()
    phonemes = phonemes_of(arguments.text) if arguments.text else PHONEMES

    voice = json.loads(Path(hf_hub_download(VOICES, VOICE + ".json")).read_text("utf-8"))
    numbers, rate = voice["phoneme_id_map"], voice["audio"]["sample_rate"]
    # The voice was trained with marks at both ends, and a blank after each phoneme.
    symbols = "^_" + "".join(each + "_" for each in phonemes if each in numbers) + "$"
    scales = [voice["inference"][name] for name in ("noise_scale", "length_scale", "noise_w")]
    feeds = {
        "input": np.array([[numbers[symbol][0] for symbol in symbols]]),
        "input_lengths": np.array([len(symbols)]),
        "scales": np.array(scales, np.float32),
    }

    session = heddle.onnxruntime.InferenceSession(hf_hub_download(VOICES, VOICE))
    start = time.perf_counter()
    samples = session.run(None, feeds)[0].ravel()
    seconds = time.perf_counter() - start

    with wave.open(arguments.output, "wb") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        sound.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
    print(heddle.onnxruntime.report(session).splitlines()[0])
    print(
        f"{arguments.output} lasts {samples.size / rate:.1f} s, and took {seconds:.2f} s to make."
    )


if __name__ == "__main__":
    main()
