"""Record what DuckDB makes of the expressions that shared/expr is tested on.

Reads shared/expr/testdata/expressions.txt and writes expected.jsonl beside it:
first the table, then each expression's type and its value for every row.
Run it, with the duckdb package installed, after changing either.
"""

import json
from collections.abc import Iterable
from pathlib import Path

import duckdb

TESTDATA = Path(__file__).resolve().parent.parent / "shared" / "expr" / "testdata"
ERROR = "!error"

Values = list[str | None]

# Each column has eight rows: ordinary values, then extreme ones, and a null somewhere.
# fmt: off
TABLE: dict[str, tuple[str, Values]] = {
    "i": ("bigint", ["7", "-3", "0", None, "500", "2147483648", "9223372036854775807", "-9223372036854775808"]),
    "k": ("bigint", ["2", "0", "-2", "1", None, "3", "-1", "5"]),
    "h": ("hugeint", ["9", None, "-15", "0", str(2**64), "-99999999999999999999", str(2**127 - 1), "25"]),
    "f": ("double", ["2.5", "-0.125", None, "0", "1000", "1e-7", "1.7e308", "-3.5"]),
    "d": ("decimal(18,2)", ["12.35", "-0.5", "0", "100", "2.5", None, "9999999999999999.99", "-7.05"]),
    "e": ("decimal(6,3)", [None, "1.234", "-2.5", "0", "0.005", "999.999", "-999.999", "7"]),
    "w": ("decimal(38,2)", ["5.5", "-1.25", "0", "123456789012345678901234.56", "100",
                            "9" * 36 + ".99", None, "-0.01"]),
    "b": ("boolean", ["true", "false", None, "true", "false", "true", None, "false"]),
    "s": ("varchar", ["héllo wörld", "", "a,b,,c", None, "  Straße ", "100%_x", "/docs/a.html?q=1", "A"]),
    "n": ("varchar", ["12", " -2.5 ", "1e2", "abc", None, "2024-02-29", "true", "99999999999999999999"]),
    "ts": ("timestamp", ["2024-03-31 01:30:15.25", "2024-03-31 02:30:00", "2024-10-27 02:30:00",
                         "1969-12-31 23:59:59.999999", "2021-01-03 00:00:00", "1900-01-01 12:00:00",
                         "2199-12-31 23:59:59", None]),
    "dt": ("date", ["2024-02-29", "2024-03-31", None, "1969-12-31", "2021-01-04", "2000-01-01",
                    "2023-01-31", "1999-12-26"]),
    "l": ("varchar[]", ["[a, b, NULL]", "[]", "[b]", "[c, 'a,b', a, a]", "['', ' x']", None, "[NULL]", "[12, 7]"]),
    "j": ("varchar", [
        '{"a": {"b": [1, 2.50, "x", 1e2]}, "s": "q\\n\\u00e9\\u001f/", "n": null, "a.b": 1}',
        '{"s": "12", "n": 2.5, "n": 3}', "{}",
        ' [1, {"s": true}, -7, 1e30, 1e-9, -0] ', '{"s": false, "n": 18446744073709551616, "a": []}',
        '"text"', None, "{oops",
    ]),
}
# fmt: on
ROWS = 8

# The column type that holds each of DuckDB's types, as DuckDB and as Millrace spell it.
HELD_AS = {
    "BOOLEAN": ("boolean", "bool"),
    "HUGEINT": ("hugeint", "hugeint"),
    **dict.fromkeys(["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UBIGINT", '"NULL"'], ("bigint", "int")),
    **dict.fromkeys(["FLOAT", "DOUBLE"], ("double", "float")),
    **dict.fromkeys(["TIMESTAMP", "TIMESTAMP WITH TIME ZONE"], ("timestamp", "timestamp")),
    **dict.fromkeys(["VARCHAR", "JSON"], ("varchar", "string")),
}


def held_as(duckdb_type: str) -> tuple[str, str]:
    item = duckdb_type.removesuffix("[]")
    suffix = duckdb_type[len(item) :]
    theirs, ours = HELD_AS.get(item, (item, item.lower()))
    return theirs + suffix, ours + suffix


def connect() -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    db.execute("set timezone = 'UTC'; set error_on_division_by_zero = false; pragma disable_optimizer")
    columns = ", ".join(f"{name} {kind}" for name, (kind, _) in TABLE.items())
    db.execute(f"create table t ({columns})")
    for row in range(ROWS):
        db.execute(
            f"insert into t values ({', '.join('?' * len(TABLE))})", [values[row] for _, values in TABLE.values()]
        )
        db.execute(f"create table t{row} as from t offset {row}")
    return db


def texts(db: duckdb.DuckDBPyConnection, expression: str, kind: str, table: str) -> Values:
    rows = db.execute(f"select cast(cast(({expression}) as {kind}) as varchar) from {table}").fetchall()
    return [None if kind == "double" and text in ("inf", "-inf", "nan", "-nan") else text for (text,) in rows]


def case(db: duckdb.DuckDBPyConnection, expression: str) -> dict[str, object]:
    """Evaluate row by row, as one error would hide the other rows. A refused expression has no type."""
    try:
        described = db.execute(f"describe select ({expression}) from t").fetchall()
    except duckdb.Error:
        return {"expression": expression}
    theirs, ours = held_as(described[0][1])
    values: Values = []
    for row in range(ROWS):
        try:
            values += texts(db, expression, theirs, f"t{row}")
        except duckdb.Error:
            values.append(ERROR)
    return {"expression": expression, "type": ours, "values": values}


def write(db: duckdb.DuckDBPyConnection, cases: Iterable[dict[str, object]], path: Path) -> None:
    table = [
        {
            "name": name,
            "type": held_as(kind.upper())[1],
            "values": [value for (value,) in db.execute(f"select {stored(name, kind)} from t").fetchall()],
        }
        for name, (kind, _) in TABLE.items()
    ]
    with path.open("w", encoding="utf-8") as out:
        for record in [table, *cases]:
            print(json.dumps(record, ensure_ascii=False, separators=(",", ":")), file=out)


def stored(name: str, kind: str) -> str:
    """Select a column in the form that its vector stores, so that the test needs no casts to load it."""
    if kind in ("timestamp", "date"):
        return f"epoch_us({name})::varchar"
    if kind == "boolean":
        return f"{name}::int::varchar"
    if kind.startswith("decimal"):
        return f"replace({name}::varchar, '.', '')"
    return f"to_json({name})::varchar" if kind.endswith("[]") else f"{name}::varchar"


def main() -> None:
    db = connect()
    lines = (TESTDATA / "expressions.txt").read_text(encoding="utf-8").splitlines()
    write(db, (case(db, line) for line in lines if line and not line.startswith("#")), TESTDATA / "expected.jsonl")


if __name__ == "__main__":
    main()
