"""The time keys of a random REST query, and what they mean."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

from harness.client import Json
from querycheck import data
from querycheck.clock import DAY, HOUR, Buckets, Period, first_instant, local, periods, reading, shown_once

_GRANULARITIES = periods("30s 1m 5m 15m 30m 45m 1h 1h 1h 2h 6h 12h 1d 1d 1d 3d 1w 1w 2w 1mo 2mo 1q 1y")
_SHIFTS = periods("1h 6h 1d 1d 2d 1w 1w 2w 1mo 1q 1y")
_MOST_FILLED = 160
_YEAR_1971 = 365 * DAY


@dataclass
class Window:
    """A range whose ends may be open, with its buckets."""

    zone: ZoneInfo
    request: Json = field(default_factory=dict)
    begin: int | None = None
    end: int | None = None
    buckets: Buckets | None = None
    # With fill, the buckets of the range. Those beyond an open end are still to be dropped.
    filled: list[int] | None = None
    # With compare, the earlier range, and the bucket that each of its buckets is shown in.
    earlier: tuple[int, int] | None = None
    counterparts: dict[int, int] = field(default_factory=dict)


def generate(random: Random, grain: Period) -> Window:
    window = Window(random.choice(data.ZONES))
    if window.zone.key != "UTC" or random.random() < 0.5:
        window.request["timezone"] = window.zone.key
    _choose_range(random, window, grain)
    if random.random() < 0.65:
        period = random.choice(_GRANULARITIES)
        week_start = random.choice(["", "monday", "sunday", "sunday"])
        window.buckets = Buckets(period, window.zone, week_start == "sunday" and period.unit == "w")
        window.request |= {"granularity": str(period)} | ({"week_start": week_start} if week_start else {})
        if random.random() < 0.5:
            _choose_fill(window, window.buckets)
    if window.begin is not None and window.end is not None and random.random() < 0.6:
        _choose_compare(random, window, window.begin, window.end)
    return window


def _choose_range(random: Random, window: Window, grain: Period) -> None:
    first = data.random_time(random)
    begin, end = sorted([first, data.random_time(random, first if random.random() < 0.6 else None)])
    end += HOUR
    if random.random() < 0.8:
        window.request["from"], window.begin = _spell(random, begin, window.zone)
    if random.random() < 0.2:
        day = _midnight(end, window.zone)
        window.request["through"] = day.date().isoformat()
        window.end = first_instant(day + timedelta(days=1), window.zone)
    elif random.random() < 0.8:
        window.request["to"], window.end = _spell(random, end, window.zone)
        if window.end <= begin:
            window.request["to"], window.end = local(end).isoformat(), end
    if random.random() < 0.1:
        window.request["align"] = True
        window.begin = None if window.begin is None else window.begin - window.begin % grain.length
        window.end = None if window.end is None else window.end + -window.end % grain.length


def _midnight(at: int, zone: ZoneInfo) -> datetime:
    return reading(at, zone).replace(hour=0, minute=0, second=0, microsecond=0)


def _spell(random: Random, at: int, zone: ZoneInfo) -> tuple[str | int, int]:
    """Return a way to write an instant or one a little before it, and the instant that it means."""
    match random.randrange(5):
        case 0 | 1:
            day = _midnight(at, zone)
            return day.date().isoformat(), first_instant(day, zone)
        case 2 if at >= _YEAR_1971:
            return at // 1000, at // 1000 * 1000
        case 3:
            return reading(at, zone).isoformat(), first_instant(reading(at, zone), zone)
        case _:
            return local(at, random.choice(data.ZONES)).isoformat(), at


def _choose_fill(window: Window, buckets: Buckets) -> None:
    begin = data.EARLIEST if window.begin is None else window.begin
    end = data.LATEST + 1 if window.end is None else window.end
    window.filled = buckets.starts(begin, end, _MOST_FILLED)
    if window.filled:
        window.request["fill"] = True


def _choose_compare(random: Random, window: Window, begin: int, end: int) -> None:
    """Add a comparison, unless it would hinge on which of a clock change's readings is meant."""
    zone, buckets = window.zone, window.buckets
    shift = random.choice(_SHIFTS)
    name = str(shift)
    if random.random() < 0.3:
        name, shift = "previous", _length(begin, end, zone)
    if shift.below_a_day or shift.unit == "s":
        earlier = (begin - shift.length, end - shift.length)
    else:
        shown = [shift.move(reading(at, zone), -1) for at in (begin, end)]
        if not all(shown_once(each, zone) for each in shown):
            return
        earlier = (first_instant(shown[0], zone), first_instant(shown[1], zone))
    if not shift.count or earlier[0] >= earlier[1]:
        return
    if buckets:
        starts = buckets.starts(*earlier, _MOST_FILLED)
        if not starts or not _whole_buckets(shift, buckets.period):
            return
        if buckets.period.below_a_day and len({local(t, zone).utcoffset() for t in (*starts, begin, end)}) > 1:
            return
        for start in starts:
            was = reading(start, zone) if buckets.period.below_a_day else _midnight(start, zone)
            moved = shift.move(was, 1)
            if not shown_once(moved, zone):
                return
            if shift.move(moved, -1) == was:
                window.counterparts[start] = first_instant(moved, zone)
    window.request["compare"], window.earlier = name, earlier


def _length(begin: int, end: int, zone: ZoneInfo) -> Period:
    """Measure a range in whole months, days or seconds; it is 0 if it is none of them."""
    first, last = (_midnight(at, zone) for at in (begin, end))
    if (first_instant(first, zone), first_instant(last, zone)) != (begin, end):
        seconds, rest = divmod(end - begin, 1_000_000)
        return Period(0 if rest else seconds, "s")
    if first.day == last.day == 1:
        return Period((last.year - first.year) * 12 + last.month - first.month, "mo")
    return Period((last - first).days, "d")


def _whole_buckets(shift: Period, bucket: Period) -> bool:
    if bucket.months:
        return shift.months > 0 and shift.months % bucket.months == 0
    if shift.unit == "s" and not bucket.below_a_day:
        return False
    return (shift.length or DAY) % bucket.length == 0
