"""Time zones and buckets, by Python's zoneinfo. An instant is microseconds since 1970."""

from bisect import bisect_left
from calendar import monthrange
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# Multiples of a unit count from where DuckDB's time_bucket does.
_FIRST_MONDAY = datetime(2000, 1, 3)
_FIRST_MONTH = datetime(2000, 1, 1)


def instant(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def local(at: int, zone: ZoneInfo | None = None) -> datetime:
    return (_EPOCH + at * _MICROSECOND).astimezone(zone or UTC)


def reading(at: int, zone: ZoneInfo | None = None) -> datetime:
    """Return what the zone's clocks show."""
    return local(at, zone).replace(tzinfo=None)


def first_instant(shown: datetime, zone: ZoneInfo) -> int:
    return instant(shown.replace(tzinfo=zone, fold=0))


def shown_once(shown: datetime, zone: ZoneInfo) -> bool:
    """Report that no clock change skips or repeats a reading."""
    return first_instant(shown, zone) == instant(shown.replace(tzinfo=zone, fold=1))


def add_months(shown: datetime, months: int) -> datetime:
    year, month = divmod(shown.year * 12 + shown.month - 1 + months, 12)
    return shown.replace(year=year, month=month + 1, day=min(shown.day, monthrange(year, month + 1)[1]))


@dataclass(frozen=True)
class Period:
    """A number of months, or else a nominal length."""

    count: int
    unit: str

    def __str__(self) -> str:
        return f"{self.count}{self.unit}"

    @property
    def months(self) -> int:
        return self.count * {"mo": 1, "q": 3, "y": 12}.get(self.unit, 0)

    @property
    def length(self) -> int:
        return self.count * {"s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}.get(self.unit, 0)

    @property
    def below_a_day(self) -> bool:
        return 0 < self.length < DAY

    def move(self, shown: datetime, times: int) -> datetime:
        return add_months(shown, times * self.months) + times * self.length * _MICROSECOND


def periods(text: str) -> list[Period]:
    """Read a list such as "5m 1mo"."""
    return [Period(int(word.removesuffix(unit)), unit) for word in text.split() for unit in [word.lstrip("0123456789")]]


@dataclass(frozen=True)
class Buckets:
    """A granularity in a zone."""

    period: Period
    zone: ZoneInfo
    sunday_first: bool

    def start(self, at: int) -> int:
        """Return where the bucket around an instant starts."""
        slot = self._slot(at)
        if not self.period.below_a_day:
            return first_instant(slot, self.zone)
        offset = local(at, self.zone).utcoffset()
        start = at - (reading(at, self.zone) - slot) // _MICROSECOND
        if local(start, self.zone).utcoffset() == offset:
            return start
        change = start + bisect_left(range(start, at), True, key=lambda t: local(t, self.zone).utcoffset() == offset)
        return self.start(change - 1) if self._slot(change - 1) == slot else change

    def starts(self, begin: int, end: int, most: int) -> list[int] | None:
        """List the buckets that overlap a range, unless there are too many."""
        found = [self.start(end - 1)]
        while found[-1] > begin and len(found) <= most:
            found.append(self.start(found[-1] - 1))
        return found if len(found) <= most else None

    def _slot(self, at: int) -> datetime:
        shown = reading(at, self.zone)
        if months := self.period.months:
            return add_months(_FIRST_MONTH, ((shown.year - 2000) * 12 + shown.month - 1) // months * months)
        origin = _FIRST_MONDAY - timedelta(days=self.sunday_first and self.period.unit == "w")
        return shown - (shown - origin) % (self.period.length * _MICROSECOND)
