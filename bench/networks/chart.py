"""Draws the benchmark's results as bars, in SVG."""

from collections.abc import Mapping
from html import escape

_BARS = {
    "heddle": ("Heddle", "#d9480f"),
    "onnxruntime": ("ONNX Runtime", "#1c7ed6"),
    "openvino": ("OpenVINO", "#74c0fc"),
    "ncnn": ("ncnn", "#63c9a8"),
    "torch.compile": ("torch.compile", "#868e96"),
    "eager": ("PyTorch eager", "#ced4da"),
}
_WIDTH, _LEFT, _RIGHT, _BAR, _GAP = 760, 130, 70, 13, 14


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(text)}</text>'


def draw(title: str, results: Mapping[str, Mapping[str, float]]) -> str:
    """`results` has each network's milliseconds by contender. Eager gets its better layout, and
    each network's slowest contender the full width."""
    parts, y = [_text(10, 22, title, 'font-size="14" font-weight="bold"')], 60
    for i, (label, colour) in enumerate(_BARS.values()):
        parts.append(f'<rect x="{10 + 120 * i}" y="34" width="11" height="11" fill="{colour}"/>')
        parts.append(_text(26 + 120 * i, 44, label))
    for network, measured in results.items():
        times = {name: measured[name] for name in _BARS if name in measured}
        if "eager" in times:
            times["eager"] = min(times["eager"], measured.get("eager-nhwc", times["eager"]))
        parts.append(_text(10, y + _BAR * len(times) / 2 + 4, network, 'font-size="13"'))
        for name, time in times.items():
            length = (_WIDTH - _LEFT - _RIGHT) * time / max(times.values())
            size = f'width="{length:.1f}" height="{_BAR - 2}"'
            parts.append(f'<rect x="{_LEFT}" y="{y}" {size} fill="{_BARS[name][1]}"/>')
            parts.append(_text(_LEFT + length + 5, y + _BAR - 3, f"{time:.1f} ms"))
            y += _BAR
        y += _GAP
    head = f'viewBox="0 0 {_WIDTH} {y}" width="{_WIDTH}" font-family="sans-serif" font-size="11"'
    page = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {head}>', page, *parts, "</svg>\n"])
