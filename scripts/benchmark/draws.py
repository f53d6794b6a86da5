"""Random numbers as DuckDB's SQL, each a pure function of an event's `seq`."""

from itertools import count

DAY_MS = 86_400_000


class Draws:
    """A source of expressions that are independent of one another."""

    def __init__(self) -> None:
        self._streams = count()

    def __call__(self) -> str:
        """Uniform in [0, 1)."""
        return f"((hash((seq << 8) + {next(self._streams)}) >> 11) / {2**53})"

    def rank(self, size: int) -> str:
        """From 1 to size, with rank k about 1/k as likely as the first."""
        return f"floor(exp({self()} * ln({size + 1})))::int"

    def below(self, size: int) -> str:
        """From 0 to size - 1."""
        return f"floor({size} * {self()})::bigint"

    def sometimes(self, share: float, value: str) -> str:
        """The value for that share of events, and null for the rest."""
        return f"if({self()} < {share}, {value}, null)"
