"""How far each durable subscriber has read."""

from ghostlab_bus.base import KeyValue


class Cursor:
    def __init__(self, state: KeyValue, name: str) -> None:
        self._state = state
        self._key = f"cursor/{name}"

    async def position(self) -> int:
        entry = await self._state.get(self._key)
        return int(entry.value) if entry else 0

    async def advance(self, sequence: int) -> None:
        """Never moves back, whatever the order in which acknowledgements arrive."""
        value = str(sequence).encode()
        while True:
            entry = await self._state.get(self._key)
            if entry is None:
                if await self._state.create(self._key, value):
                    return
            elif int(entry.value) >= sequence or await self._state.update(self._key, value, entry.revision):
                return
