"""What optimize() was asked for, which all parts of one model share."""

import threading
import weakref
from typing import Any

_lock = threading.Lock()


class Settings:
    """Saved models name this class and pass it these arguments."""

    modules_per_graph = 1
    """For how many sets of weights a graph keeps packed ones."""

    def __init__(
        self, algorithm: str = "auto", max_memory: int | None = None, weight_bytes: int = 0
    ) -> None:
        self.algorithm, self.max_memory, self._weight_bytes = algorithm, max_memory, weight_bytes
        self._claims: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return Settings, (self.algorithm, self.max_memory, self._weight_bytes)

    def claim(self, holder: object, weight_bytes: int, least: int) -> int | None:
        """Sets a part of max_memory aside while `holder` lives: its weights' share of the model's,
        or `least` bytes if that is more. None if so much is not left."""
        assert self.max_memory is not None
        share = self.max_memory * weight_bytes // max(self._weight_bytes, weight_bytes, 1)
        with _lock:
            self._claims[holder] = 0
            left = self.max_memory - sum(self._claims.values())
            if left < least:
                return None
            self._claims[holder] = claimed = min(max(share, least), left)
        return claimed

    def release(self, holder: object) -> None:
        with _lock:
            self._claims.pop(holder, None)


DEFAULTS = Settings()
