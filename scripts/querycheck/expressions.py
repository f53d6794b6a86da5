"""Random expressions that cannot fail, so that the order in which an engine works does not matter."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from enum import Enum, auto
from random import Random

from harness.oracle import literal
from querycheck import data
from querycheck.clock import reading
from querycheck.dialect import divide, either, finite


class Type(Enum):
    """BIG, VAST and MONEY are an int, a float and a decimal that may be at the ends of their ranges."""

    INT = auto()
    FLOAT = auto()
    DECIMAL = auto()
    BIG = auto()
    VAST = auto()
    MONEY = auto()
    TEXT = auto()
    BOOL = auto()
    TIME = auto()
    LIST = auto()


SMALL_NUMBERS = [Type.INT, Type.FLOAT, Type.DECIMAL]
NUMBERS = [*SMALL_NUMBERS, Type.BIG, Type.VAST, Type.MONEY]
SCALARS = [*NUMBERS, Type.TEXT, Type.TEXT, Type.BOOL, Type.TIME]

# What an expression may be built on.
Scope = Mapping[Type, Sequence[str]]


def lookup(key: str, column: str) -> str:
    return either("lookup('plans', ", f"plan_{column}(") + key + either(f", '{column}')", ")")


EVENT: Scope = {
    Type.INT: ["n", "n", "n", "(_extra ->> '$.cart.items')::bigint", lookup("kind", "seats")],
    Type.FLOAT: ["f"],
    Type.DECIMAL: ["price"],
    Type.BIG: ["big"],
    Type.VAST: ["vast"],
    Type.MONEY: ["money"],
    Type.TEXT: ["kind", "kind", "note", "(_extra ->> 'plan')", lookup("kind", "tier")],
    Type.BOOL: ["ok"],
    Type.TIME: ["ts", "ts", "seen"],
    Type.LIST: ["tags"],
}

# {TYPE} stands for an expression, {type} for a constant, and {a|b} for one of the words.
_ZONE = "{'Asia/Kathmandu'|'America/New_York'|'Australia/Lord_Howe'|'America/Sao_Paulo'}"
_FORMS: Mapping[Type, Sequence[str]] = {
    Type.INT: [
        *("({INT} {+|-} {INT})", "({INT} * {int})", "abs({INT})", "(- {INT})", "sign({INT})::bigint"),
        *(divide("{INT}", "{INT}", "//"), divide("{INT}", "{INT}", "%"), "({BIG} % {7|10})"),
        *("{length|strlen}({TEXT})", "strpos({TEXT}, {text})", "len({LIST})", "({BOOL})::bigint"),
        *("{year|month|day|hour|minute|isodow|week|quarter}({TIME})", "try_cast({TEXT} as smallint)::bigint"),
        *("({FLOAT})::bigint", "({DECIMAL})::bigint", lookup("{TEXT}", "seats")),
    ],
    Type.FLOAT: [
        *("({FLOAT} {+|-|*} {FLOAT})", "({FLOAT} {+|*} {INT})", "{abs|floor|ceil|round}({FLOAT})"),
        *(divide("{INT}", "{INT}"), divide("{FLOAT}", "{INT}"), "sqrt(abs({FLOAT}))", "({DECIMAL})::double"),
    ],
    Type.DECIMAL: [
        *("({DECIMAL} {+|-} {DECIMAL})", "({DECIMAL} * {2|-3|1.5})", "({DECIMAL} + {INT})"),
        *("{abs|floor|ceil}({DECIMAL})", "round({DECIMAL}, {0|1})", "({INT})::decimal(18,2)"),
    ],
    Type.BIG: ["({BIG} // {2|1000})", "({BIG}::hugeint {+|-} {BIG})", "({BIG}::hugeint * {INT})", "epoch_us({TIME})"],
    Type.VAST: [finite("{VAST} {+|-|*} {VAST}"), finite(divide("{FLOAT}", "{VAST}")), "({BIG})::double"],
    Type.MONEY: ["(- {MONEY})", "({MONEY}::decimal(30,4) {+|-} {MONEY})", "({MONEY}::decimal(30,4) * {2|-7})"],
    Type.TEXT: [
        *("{lower|upper|trim|md5}({TEXT})", "({TEXT} || {TEXT})", "concat({TEXT}, {text}, {INT})"),
        *("{left|right}({TEXT}, {1|2|-1})", "substring({TEXT}, {1|2|-2}, {1|3})", "replace({TEXT}, {text}, 'é')"),
        *("split_part({TEXT}, ' ', {1|2})", "regexp_extract({TEXT}, '[a-z]+')", "({INT})::varchar"),
        *("({BIG})::varchar", "({MONEY})::varchar", "({LIST})[{1|2|-1}]", "array_to_string({LIST}, '+')"),
        *("strftime({TIME}, {'%Y-%m'|'%H'|'%a'})", "dayname({TIME})", lookup("{TEXT}", "tier")),
    ],
    Type.BOOL: [
        *("({BOOL} {and|or} {BOOL})", "({BOOL} or {BOOL})", "(not {BOOL})", "({BOOL} is {true|not true|false})"),
        *("({TEXT} {like|not like|ilike} {'%e%'|'r%'|'_'|'%A'|''})", "{contains|starts_with}({TEXT}, {text})"),
        *("regexp_matches({TEXT}, {'^[a-z]'|'e.'})", "list_contains({LIST}, {text})"),
        *("({INT} {<|=|>=} {FLOAT})", "({DECIMAL} {<|=|>=} {INT})", "({BIG} {<|=|>} {INT})"),
    ],
    Type.TIME: [
        "date_trunc({'minute'|'hour'|'day'|'week'|'month'|'quarter'|'year'}, {TIME})",
        "time_bucket(interval {'5 minutes'|'45 minutes'|'2 hours'|'3 days'|'2 months'}, {TIME})",
        "({TIME} {+|-} interval {'30 minutes'|'1 hour'|'1 day'|'1 month'})",
        "({TIME} at time zone 'UTC' at time zone " + _ZONE + ")",
    ],
    Type.LIST: ["string_split({TEXT}, ' ')", "list_sort({LIST})", "({LIST})[1:2]"],
}
_FORMS_OF_ANY_SCALAR = [
    "coalesce({X}, {X})",
    "coalesce({X}, {x})",
    "nullif({X}, {x})",
    "{greatest|least}({X}, {X})",
    "(case when {BOOL} then {X} else {x} end)",
    "(case when {BOOL} then {X} end)",
]
_TESTS_OF_ANY_SCALAR = [
    *["({X} {=|<>|<>|<|<=|>|>=} {x})"] * 4,
    "({X} {=|<>|<|>=} {X})",
    "({X} is {null|not null|not null})",
    "({X} is {distinct|not distinct} from {x})",
    "({X} {in|not in} ({x}, {x}, {x}))",
    "({X} {in|in|not in} ({x}, null))",
    "({X} {between|not between} {x} and {x})",
]
_CONSTANTS: Mapping[Type, Callable[[Random], str]] = {
    Type.INT: lambda random: f"({random.randint(-3, 7)})",
    Type.FLOAT: lambda random: f"({random.randint(-8, 24) / 4}e0)",
    Type.DECIMAL: lambda random: f"({Decimal(random.choice([0, 50, 250, -125, 40000])).scaleb(-2)})",
    Type.BIG: lambda random: f"({random.choice(data.BIGS)})",
    Type.VAST: lambda random: f"({random.choice(data.VASTS):.17e})",
    Type.MONEY: lambda random: f"({random.choice(data.MONEYS)})",
    # The configuration is written as JSON, whose escape for an emoji is not YAML's.
    Type.TEXT: lambda random: literal(random.choice(data.KINDS + data.WORDS)).replace("'😀'", "chr(128512)"),
    Type.BOOL: lambda random: random.choice(["true", "false"]),
    Type.TIME: lambda random: f"timestamp '{reading(data.random_time(random))}'",
}


class Expressions:
    """Draws expressions over a scope."""

    def __init__(self, random: Random, scope: Scope) -> None:
        self.random = random
        self.scope = scope

    def scalar_type(self) -> Type:
        return self.random.choice([each for each in SCALARS if each in self.scope])

    def condition(self) -> str:
        return self.of(Type.BOOL, self.random.randint(1, 3))

    def of(self, wanted: Type, depth: int) -> str:
        """Draw an expression of a type that the scope has, or a condition."""
        if wanted in self.scope and (depth <= 0 or self.random.random() < 0.15):
            return self.random.choice(self.scope[wanted])
        if wanted is Type.BOOL and (depth <= 0 or self.random.random() < 0.55):
            return self.expand(self.random.choice(_TESTS_OF_ANY_SCALAR), depth - 1, self.scalar_type())
        absent = [f"{{{each.name}}}" for each in Type if each not in self.scope and each is not Type.BOOL]
        forms = [form for form in _FORMS[wanted] if not any(hole in form for hole in absent)]
        if wanted is not Type.LIST and (not forms or self.random.random() < 0.25):
            forms = _FORMS_OF_ANY_SCALAR
        return self.expand(self.random.choice(forms), depth - 1, wanted)

    def expand(self, form: str, depth: int, x: Type = Type.INT) -> str:
        """Fill a form's holes, with x as the type that {X} and {x} stand for."""
        head, *rest = form.split("{")
        return head + "".join(self._fill(hole, depth, x) + tail for hole, tail in (part.split("}") for part in rest))

    def _fill(self, hole: str, depth: int, x: Type) -> str:
        if "|" in hole:
            return self.random.choice(hole.split("|"))
        wanted = x if hole in "Xx" else Type[hole.upper()]
        return self.of(wanted, depth) if hole.isupper() else _CONSTANTS[wanted](self.random)
