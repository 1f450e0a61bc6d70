"""The benchmark of whole networks runs, and draws what it measured."""

import re
import sys
from pathlib import Path
from xml.etree import ElementTree

from programs import output_of


def test_the_chart_shows_the_printed_times(tmp_path):
    program, chart = Path(__file__).parents[2] / "bench/networks", tmp_path / "chart.svg"
    options = "--rounds=1", f"--chart={chart}", "--contenders", "heddle", "eager"
    output = output_of(sys.executable, program, "squeezenet1_1", *options)
    times = re.search(r"\| squeezenet1_1 \| (\S+) \| (\S+) \| \*\*", output).groups()
    texts = [element.text for element in ElementTree.parse(chart).iterfind("{*}text")]
    assert texts[-3:] == ["squeezenet1_1", *(f"{time} ms" for time in times)]
