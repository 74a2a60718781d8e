"""Reads Cassandra's `.POMDP` format, and its MDP form, with every decimal taken exactly."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from typing import Any

from exactpomdp.errors import FormatError, InputError, RowSumError
from exactpomdp.formats.files import FilePath, located, read_text
from exactpomdp.formats.statements import PREAMBLE, RESERVED, TABLES, Statement, statements
from exactpomdp.model.mdp import MDP
from exactpomdp.model.names import Names
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.rewards import RewardRules, Rule
from exactpomdp.model.specification import Specification, check_entries, check_size, read_discount
from exactpomdp.model.tables import WrittenRow, uniform
from exactpomdp.rational import ONE, Spelled, clip, exact, parse

MAX_WRITES = 20_000_000
_NAME = re.compile(r"[^\W\d_][\w\-]*")


class _Rows:
    """One table of probabilities. A row is a base, shared by wildcards, plus single entries set since."""

    def __init__(self, actions: int, states: int) -> None:
        self.bases: list[list[WrittenRow]] = [[()] * states for _ in range(actions)]
        self.patches: dict[tuple[int, int], dict[int, Spelled]] = {}

    def set_row(self, a: int, s: int, row: WrittenRow) -> None:
        self.bases[a][s] = row
        self.patches.pop((a, s), None)

    def finish(self) -> list[list[WrittenRow]]:
        check_entries(sum(len(self.bases[a][s]) for a, s in self.patches))
        for (a, s), patch in self.patches.items():
            self.bases[a][s] = _sparse(sorted((dict(self.bases[a][s]) | patch).items()))
        return self.bases


def _sparse(entries: Iterable[tuple[int, Spelled]]) -> WrittenRow:
    return tuple((i, p) for i, p in entries if p)


class _Reader:
    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self.line: int | None = None
        self.number = cache(parse)
        self.writes = 0
        found = list(statements(text, source))
        self.body = [statement for statement in found if statement.head in TABLES]
        self.declared: dict[str, Statement] = {}
        for statement in found:
            key = statement.head.split()[0]
            if key not in TABLES and self.declared.setdefault(key, statement) is not statement:
                self.line = statement.line
                raise self.error(f"'{key}:' was already given on line {self.declared[key].line}")

    def error(self, message: str, kind: str = "syntax") -> FormatError:
        return FormatError(message, self.source, self.line, kind)

    def words(self, key: str) -> list[str]:
        if key not in self.declared:
            self.line = None
            hint = ": add one, or pass --discount (discount= in Python)" if key == "discount" else ""
            raise self.error(f"there is no '{key}:' line{hint}", f"no-{key}")
        self.line, head, _, data = self.declared[key]
        if not data:
            raise self.error(f"nothing follows '{head}:'")
        if stray := [word for word in data[1:] if word in PREAMBLE]:
            raise self.error(f"{stray[0]!r} is a keyword: it needs a colon, and cannot be a name", "reserved-word")
        return data

    def single(self, key: str) -> str:
        word, *rest = self.words(key)
        if rest:
            raise self.error(f"unexpected {clip(rest[0])} after '{key}: {word[:40]}'")
        return word

    def names(self, kind: str) -> Names:
        words = self.words(kind + "s")
        if len(words) == 1 and words[0].isdecimal():
            return Names(int(self.number(words[0])), kind)
        for word in words:
            if word in RESERVED:
                raise self.error(f"{word} is a keyword and cannot be the name of any {kind}", "reserved-word")
            if not _NAME.fullmatch(word):
                raise self.error(
                    f"{clip(word)} cannot name any {kind}: give one count, or names separated by spaces, "
                    "each a letter followed by letters, digits, - or _"
                )
        return Names(words, kind)

    def index(self, word: str, names: Names) -> int | None:
        if word == "*":
            return None
        if word in names.positions:
            return names.positions[word]
        with located(self.source, self.line, "unknown-name"):
            return names.find(int(self.number(word)) if word.isdecimal() else word)

    def numbers(self, words: Sequence[str], count: int, what: str) -> list[Spelled]:
        values = list(map(self.number, words))
        if len(values) != count:
            plural = "s" * (count != 1)
            raise self.error(f"{what} needs {count} number{plural}, but has {len(values)}", "entry-count")
        return values

    def probabilities(self, words: Sequence[str], count: int, what: str) -> list[Spelled]:
        values = self.numbers(words, count, what)
        for word, p in zip(words, values):
            if not 0 <= p <= 1:
                raise self.error(f"{what} has the probability {clip(word)}, outside [0, 1]", "probability")
        return values

    def start(self, states: Names) -> WrittenRow:
        everything = range(len(states))
        if "start" not in self.declared:
            return uniform(everything)
        words, head = self.words("start"), self.declared["start"].head
        if head == "start":
            if [word.lower() for word in words] == ["uniform"] and words[0] not in states:
                return uniform(everything)
            is_index = len(words) == 1 and words[0].isdecimal() and (len(states) > 1 or not words[0].strip("0"))
            if not is_index and not _NAME.fullmatch(words[0]):
                return _sparse(enumerate(self.probabilities(words, len(states), "the start belief")))
        listed = {self.index(word, states) for word in words}
        chosen = [s for s in everything if (s in listed or None in listed) != (head == "start exclude")]
        if not chosen:
            raise self.error("'start exclude:' leaves no state")
        return uniform(chosen)

    def read(self, discount: Any) -> Specification:
        try:
            return self._read(discount)
        except FormatError:
            raise
        except InputError as error:
            raise self.error(str(error), "limit" if "limit of" in str(error) else "syntax") from None

    def _read(self, discount: Any) -> Specification:
        self.states, self.actions = self.names("state"), self.names("action")
        check_size(len(self.states), len(self.actions))
        self.is_mdp = "observations" not in self.declared
        self.observations = Names(1, "observation") if self.is_mdp else self.names("observation")
        values = self.single("values").lower().removesuffix("s") if "values" in self.declared else "reward"
        if values not in ("reward", "cost"):
            raise self.error(f"'values:' must be reward or cost, not {clip(self.single('values'))}")
        self.sign = 1 if values == "reward" else -1
        self.initial = self.start(self.states)
        self.rules: list[Rule] = []
        tables = {head: _Rows(len(self.actions), len(self.states)) for head in "TO"}
        for statement in self.body:
            self.line = statement.line
            if self.is_mdp and statement.head == "O":
                raise self.error("an 'O:' statement needs an 'observations:' line")
            if statement.head == "R":
                self.reward(statement)
            else:
                self.probability(statement, tables[statement.head])
        if discount is None:
            discount = read_discount(self.single("discount"))
        self.line = None
        blind = [[((0, ONE),)] * len(self.states)] * len(self.actions)
        return Specification(
            self.states,
            self.actions,
            self.observations,
            discount,
            self.initial,
            tables["T"].finish(),
            blind if self.is_mdp else tables["O"].finish(),
            RewardRules(self.rules),
            values,
        )

    def probability(self, statement: Statement, table: _Rows) -> None:
        _, head, fields, data = statement
        columns = self.states if head == "T" else self.observations
        if len(fields) == 4 and not data:  # POMDPFiles.jl puts a colon before the number
            fields, data = fields[:3], fields[3:]
        if not 1 <= len(fields) <= 3:
            raise self.error(f"'{head}:' takes one to three indices, not {len(fields)}")
        a, s, t = [*map(self.index, fields, (self.actions, self.states, columns)), None, None][:3]
        actions = range(len(self.actions)) if a is None else [a]
        states = range(len(self.states)) if s is None else [s]
        width = len(columns)
        self.writes += len(actions) * len(states) + (width if t is None else 0)
        if self.writes > MAX_WRITES:
            raise self.error(f"wildcards write more than the limit of {MAX_WRITES:,} rows", "limit")
        what = f"'{head}: {' : '.join(fields)}'"
        keyword = data[0].lower() if len(data) == 1 else ""
        rows: Sequence[WrittenRow]
        if len(fields) == 3:
            (p,) = self.probabilities(data, 1, what)
            if t is not None:
                for key in product(actions, states):
                    table.patches.setdefault(key, {})[t] = p
                return
            rows = [tuple((i, p) for i in range(width)) if p else ()] * len(states)
        elif keyword == "uniform":
            rows = [uniform(range(width))] * len(states)
        elif keyword == "reset" and head == "T":
            rows = [self.initial] * len(states)
        elif keyword == "identity" and s is None:
            if width != len(states):
                raise self.error(f"{what} cannot be the identity: it needs as many observations as states")
            rows = [((i, ONE),) for i in states]
        else:
            cells = self.probabilities(data, width * (len(states) if len(fields) == 1 else 1), what)
            rows = [_sparse(enumerate(cells[k : k + width])) for k in range(0, len(cells), width)]
            rows = rows * (len(states) // len(rows))
        for action in actions:
            for state, row in zip(states, rows):
                table.set_row(action, state, row)

    def reward(self, statement: Statement) -> None:
        _, _, fields, data = statement
        axes = (self.actions, self.states, self.states, self.observations)[: 3 if self.is_mdp else 4]
        if len(fields) == len(axes) + 1 and not data:
            fields, data = fields[:-1], fields[-1:]
        if not len(axes) - 2 <= len(fields) <= len(axes):
            world = "an MDP (there is no 'observations:' line)" if self.is_mdp else "a POMDP"
            raise self.error(f"'R:' in {world} takes {len(axes) - 2} to {len(axes)} indices, not {len(fields)}")
        given = list(map(self.index, fields, axes))
        free = [range(len(names)) for names in axes[len(fields) :]]
        count = len(free[0]) * len(free[-1]) if len(free) == 2 else len(free[0]) if free else 1
        values = self.numbers(data, count, f"'R: {' : '.join(fields)}'")
        for rest, value in zip(product(*free), values):
            a, s, t, o = (*given, *rest, None)[:4]
            self.rules.append(Rule(a, s, t, o, self.sign * exact(value)))


def parse_model(text: str, *, discount: Any = None, as_written: bool = False, source: str = "") -> POMDP | MDP:
    """A POMDP, or an MDP if the text declares no observations. `discount` overrides the text's."""
    reader = _Reader(text.removeprefix("\ufeff"), source)
    given = reader.read(None if discount is None else read_discount(discount))
    try:
        model = POMDP.from_specification(given, as_written=as_written)
    except InputError as error:
        raise reader.error(str(error), "row-sum" if isinstance(error, RowSumError) else "limit") from None
    return MDP.underlying(model) if reader.is_mdp else model


def loads(text: str, *, discount: Any = None, as_written: bool = False, source: str = "") -> POMDP:
    """Read a POMDP from the text of a `.POMDP` file."""
    model = parse_model(text, discount=discount, as_written=as_written, source=source)
    if isinstance(model, MDP):
        message = "there is no 'observations:' line, so this is an MDP: read it with load_mdp"
        raise FormatError(message, source, kind="not-a-pomdp")
    return model


def load(path: FilePath, *, discount: Any = None, as_written: bool = False) -> POMDP:
    """Read a `.POMDP` file. `as_written` keeps rows that just miss 1, as pomdp-solve does."""
    return loads(read_text(path), discount=discount, as_written=as_written, source=str(path))


def load_mdp(path: FilePath, *, discount: Any = None, as_written: bool = False) -> MDP:
    """Read an MDP file, or a POMDP file with its state revealed."""
    model = parse_model(read_text(path), discount=discount, as_written=as_written, source=str(path))
    return model if isinstance(model, MDP) else MDP.underlying(model)
