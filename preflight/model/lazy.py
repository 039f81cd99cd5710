"""A mapping whose keys are known and whose values are worked out when first asked for."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping

from preflight.model.values import Value


class LazyEntries(Mapping[str, Value]):
    def __init__(self, keys: Collection[str]) -> None:
        self._keys = keys
        self._made: dict[str, Value] = {}

    @abstractmethod
    def _make(self, key: str) -> Value:
        """Called only with one of the keys, and not again once it has returned."""

    def __getitem__(self, key: str) -> Value:
        if key not in self._made:
            if key not in self._keys:
                raise KeyError(key)
            self._made[key] = self._make(key)
        return self._made[key]

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)
