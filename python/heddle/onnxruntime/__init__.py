"""Heddle as an execution provider of ONNX Runtime."""

from heddle.onnxruntime._plugin import PROVIDER, add_to_options, library_path
from heddle.onnxruntime._report import Node, Report, Step, report
from heddle.onnxruntime._session import InferenceSession

__all__ = [
    "PROVIDER",
    "InferenceSession",
    "Node",
    "Report",
    "Step",
    "add_to_options",
    "library_path",
    "report",
]
