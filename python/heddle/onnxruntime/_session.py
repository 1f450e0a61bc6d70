"""A session that has Heddle among its providers."""

import os
from collections.abc import Sequence
from typing import Any

from heddle.onnxruntime._plugin import (
    PROVIDER,
    append_heddle,
    device_of,
    entry_of,
    has_heddle,
    onnxruntime,
)

_CPU = "CPUExecutionProvider"
_FORMAT = "session.load_model_format"  # Options that demand the format "ORT" cannot be copied.

Providers = Sequence[str | tuple[str, dict[Any, Any]]]

# A model of opset 13 whose graph gives its float input "x" as its output.
_VALUE = b"\x09\x0a\x01x\x12\x04\x0a\x02\x08\x01"
_EMPTY_MODEL = b"\x08\x07\x42\x02\x10\x0d\x3a\x19\x12\x01g\x5a" + _VALUE + b"\x62" + _VALUE


def _copy_of(options: onnxruntime.SessionOptions) -> onnxruntime.SessionOptions:
    """All but their providers and custom operators. Only a session can copy options."""
    profiling, options.enable_profiling = options.enable_profiling, False
    try:
        loader = onnxruntime.capi._pybind_state.InferenceSession
        copy = loader(options, _EMPTY_MODEL, False, False).session_options
    finally:
        options.enable_profiling = profiling
    copy.enable_profiling = profiling
    return copy


def _with_heddle(
    providers: Providers | None, provider_options: Sequence[dict[Any, Any]] | None
) -> dict[str, dict[Any, Any]]:
    """The providers in their order, with Heddle just before the CPU's unless it comes earlier.

    After that it would get no node, and get_available_providers() lists it there.
    """
    inference = onnxruntime.capi.onnxruntime_inference_collection
    available = [*onnxruntime.get_available_providers(), PROVIDER]
    names, options = inference.check_and_normalize_provider_args(
        providers, provider_options, available
    )
    settings = dict(zip(names, options, strict=True))
    order = [name for name in names if name in available]
    order.insert(order.index(_CPU) if _CPU in order else len(order), PROVIDER)
    return {name: settings.get(name, {}) for name in order}


def _add_providers(options: onnxruntime.SessionOptions, providers: dict[str, Any]) -> None:
    if has_heddle(options):
        return
    # Unless the CPU's provider is named, ONNX Runtime warns whenever that gets a node.
    if entry_of(options, "session.disable_cpu_ep_fallback") != "1":
        providers = providers | {_CPU: providers.get(_CPU, {})}
    for name, settings in providers.items():
        if name == PROVIDER:
            append_heddle(options, settings)
        elif name == _CPU:
            options.add_provider_for_devices(device_of(_CPU), settings)
        else:
            options.add_provider(name, settings)


class InferenceSession(onnxruntime.InferenceSession):
    """ONNX Runtime's session, with its arguments, that runs on Heddle where that is faster.

    Heddle's own options go into `providers`, as ("HeddleExecutionProvider", {...}).
    """

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: onnxruntime.SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
        **keywords: Any,
    ) -> None:
        self._source, self._given_options, self._keywords = path_or_bytes, sess_options, keywords
        self.set_providers(providers, provider_options)

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
    ) -> None:
        """Makes the session anew, with Heddle among these providers."""
        listed, given = _with_heddle(providers, provider_options), self._given_options
        if given is None:
            self._create(onnxruntime.SessionOptions(), listed)
        elif (given.has_providers() and not providers) or entry_of(given, _FORMAT) == "ORT":
            self._create(given, listed)
        else:
            try:
                self._create(_copy_of(given), listed)
            except onnxruntime.capi._pybind_state.Fail as error:
                if "not a registered function/op" not in str(error):
                    raise
                self._create(given, listed)  # which alone have the caller's custom operators

    def _save_model(self, options: onnxruntime.SessionOptions, providers: dict[str, Any]) -> None:
        """ONNX Runtime cannot save a model that has regions, so a session without Heddle does."""
        saving = _copy_of(options)
        saving.enable_profiling = False
        others = [each for each in providers.items() if each[0] != PROVIDER]
        onnxruntime.InferenceSession(self._source, saving, others or [(_CPU, {})], **self._keywords)
        options.optimized_model_filepath = ""

    def _create(self, options: onnxruntime.SessionOptions, providers: dict[str, Any]) -> None:
        if options.optimized_model_filepath and options is not self._given_options:
            self._save_model(options, providers)
        _add_providers(options, providers)
        # With its fallback, ONNX Runtime would print a failure and go on without Heddle.
        super().__init__(self._source, options, **self._keywords | {"enable_fallback": 0})
        if int(self._keywords.get("enable_fallback", 1)) == 1:
            self.enable_fallback()
