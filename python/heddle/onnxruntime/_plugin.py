"""Finding the plug-in, registering it, and adding it to a session's options."""

import re
import threading
import uuid
from pathlib import Path
from typing import Any

from heddle import _core

try:
    import onnxruntime as onnxruntime  # the other modules take it from here, once it is checked
except ModuleNotFoundError as error:
    if error.name != "onnxruntime":
        raise
    raise ImportError("heddle.onnxruntime needs ONNX Runtime: pip install onnxruntime") from None

if tuple(map(int, re.findall(r"\d+", onnxruntime.__version__))) < (1, 23, 1):
    raise ImportError(
        f"heddle.onnxruntime needs ONNX Runtime 1.23.1 or later, not {onnxruntime.__version__}: "
        "pip install --upgrade onnxruntime"
    )

PROVIDER = "HeddleExecutionProvider"
LABEL = f"ep.{PROVIDER.lower()}.label"  # by which report() finds the provider

_registering = threading.Lock()


def library_path() -> str:
    """The plug-in's file, which ONNX Runtime can register from any language."""
    return str(Path(_core.__file__).with_name("libheddle_onnxruntime.so"))


def device_of(provider: str) -> list[Any]:
    """Its first device, or none."""
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == provider][:1]


def entry_of(options: onnxruntime.SessionOptions, key: str) -> str | None:
    try:
        return str(options.get_session_config_entry(key))
    except RuntimeError:
        return None


def has_heddle(options: onnxruntime.SessionOptions) -> bool:
    """A session's copy of its options keeps the label, but not the providers."""
    return bool(options.has_providers()) and entry_of(options, LABEL) is not None


def append_heddle(options: onnxruntime.SessionOptions, settings: dict[str, Any]) -> None:
    with _registering:
        if not device_of(PROVIDER):
            onnxruntime.register_execution_provider_library(PROVIDER, library_path())
    defaults = {
        "threads": max(options.intra_op_num_threads, 0),
        "reproducible": options.use_deterministic_compute or _core.get_reproducible(),
        "arithmetic": _core.get_arithmetic() != "auto" and _core.get_arithmetic(),
        "label": uuid.uuid4().hex,
    }
    # Options that have had Heddle before keep its settings, which a mere 0 must not replace.
    stated = {key: value for key, value in defaults.items() if value}
    texts = {key: str(value) for key, value in (stated | settings).items()}
    options.add_provider_for_devices(device_of(PROVIDER), texts)


def add_to_options(
    options: onnxruntime.SessionOptions | None = None, /, **settings: Any
) -> onnxruntime.SessionOptions:
    """Adds Heddle to the options, or to new ones, and returns them.

    Set `intra_op_num_threads` first. Make the session without `providers`, as ONNX Runtime takes
    those in place of the ones in its options. `settings` are the provider's own options.
    """
    if options is None:
        options = onnxruntime.SessionOptions()
    if not has_heddle(options):
        append_heddle(options, settings)
    elif settings:
        raise ValueError("these options have Heddle already, so its settings cannot change")
    return options
