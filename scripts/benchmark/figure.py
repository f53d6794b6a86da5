"""What a measurement gives."""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Figure:
    value: float  # seconds or bytes, so less is always better
    text: str


def duration(seconds: float, events: int = 0) -> Figure:
    text = f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{2 if seconds >= 0.001 else 3}f} ms"
    return Figure(seconds, f"{text} ({events / seconds / 1e6:.2f} M/s)" if events else text)


def rate(count: float, seconds: float) -> Figure:
    return Figure(seconds / count, f"{count / seconds:,.0f} a second")


def size(in_bytes: int) -> Figure:
    return Figure(in_bytes, f"{in_bytes / 2**20:,.0f} MiB")
