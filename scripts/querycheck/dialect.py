"""One text that holds both spellings of a query, where the manual says that DuckDB's differs."""

import re

_CHOICE = re.compile("\x01([^\x02]*)\x02([^\x03]*)\x03")

MACROS = """
create macro finite(x) as case when isfinite(x) then x end;
create macro nonzero(x) as nullif(x, 0);
"""


def for_millrace(text: str) -> str:
    return _CHOICE.sub(r"\1", text)


def for_duckdb(text: str) -> str:
    return _CHOICE.sub(r"\2", text)


def either(millrace: str, duckdb: str) -> str:
    return f"\x01{for_millrace(millrace)}\x02{for_duckdb(duckdb)}\x03"


def finite(number: str) -> str:
    """A float that is not finite is null."""
    return f"{either('', 'finite')}({number})"


def divide(dividend: str, divisor: str, operator: str = "/") -> str:
    """Dividing by zero gives null."""
    return f"({dividend} {operator} {either('', 'nonzero')}({divisor}))"
