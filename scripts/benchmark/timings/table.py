"""The table of times, and the lowest ratios."""

from benchmark import report
from benchmark.figure import duration
from benchmark.timings.line import Timing

_LOWEST = 10


def _text(timing: Timing) -> str:
    rate = f" ({timing.events / timing.seconds / 1000:,.0f} k/s)" if timing.events else ""
    return duration(timing.seconds).text + rate


class Results:
    def __init__(self) -> None:
        self.cells: dict[tuple[str, str, str], Timing | None] = {}  # by line, size and deployment; None has failed
        self.peers: dict[str, dict[str, Timing]] = {}  # by size and line

    def add(self, line: str, size: str, deployment: str, timing: Timing | None) -> None:
        self.cells[line, size, deployment] = timing

    def render(self) -> str:
        """Return Markdown. A ratio below 1 is bold."""
        lines, sizes, deployments = (list(dict.fromkeys(names)) for names in zip(*self.cells, strict=True))
        rows = [["Line", "Reads", *(f"{name} {size}" for size in sizes for name in (*deployments, "best peer"))]]
        for line in lines:
            notes = {timing.note for key, timing in self.cells.items() if key[0] == line and timing}
            row = [line, max(notes, key=len, default="")]
            for size in sizes:
                row += [*(self._cell(line, size, deployment) for deployment in deployments), self._peer(line, size)]
            rows.append(row)
        lowest = [["Line", "Where", "Millrace", "Best peer"]]
        for _, (line, size, deployment) in sorted((r, key) for key in self.cells if (r := self._ratio(*key)))[:_LOWEST]:
            lowest.append([line, f"{deployment} {size}", self._cell(line, size, deployment), self._peer(line, size)])
        method = f"A ratio is the better peer's time over Millrace's. The peers always scan. On {report.machine()}."
        return "\n\n".join([report.table(rows), method, "The lowest ratios:", report.table(lowest)])

    def _ratio(self, line: str, size: str, deployment: str) -> float | None:
        ours, theirs = self.cells[line, size, deployment], self.peers[size].get(line)
        return theirs.seconds / ours.seconds if ours and theirs else None

    def _cell(self, line: str, size: str, deployment: str) -> str:
        if (line, size, deployment) not in self.cells:
            return ""
        if not (timing := self.cells[line, size, deployment]):
            return "**FAILED**"
        text, ratio = _text(timing), self._ratio(line, size, deployment)
        if ratio is None:
            return text
        return f"{text}, **{ratio:.2f}x**" if ratio < 1 else f"{text}, {ratio:.1f}x"

    def _peer(self, line: str, size: str) -> str:
        timing = self.peers[size].get(line)
        return f"{duration(timing.seconds).text} {timing.note}" if timing else ""
