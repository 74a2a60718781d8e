"""Reads Cassandra's `.POMDP` format, and its MDP form, with every decimal taken exactly."""

import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from math import prod

from exactpomdp.clock import timely
from exactpomdp.errors import FormatError, InputError
from exactpomdp.formats.overlays import OverlaidTable, nonzero
from exactpomdp.formats.statements import PREAMBLE, RESERVED, TABLES, Statement, statements
from exactpomdp.model.names import Names
from exactpomdp.model.rewards import RewardRule, RewardRules
from exactpomdp.model.specification import Specification, check_rows, read_discount
from exactpomdp.model.tables import WrittenRow, identity, uniform
from exactpomdp.rational import ONE, Spelled, clip, parse
from exactpomdp.rational.symbols import worth


def _is_name(word: str) -> bool:
    """A letter, and then letters, digits, - or _. In many scripts a letter comes with marks or joiners."""
    kinds = [unicodedata.category(character)[0] for character in word if character not in "-_\u200c\u200d"]
    return word[0] not in "-_\u200c\u200d" and kinds[0] == "L" and set(kinds) <= set("LMN")


def read_specification(text: str, source: str, discount: Fraction | None) -> tuple[Specification, bool]:
    """The model, and whether it is an MDP. A `discount` replaces the text's."""
    reader = _Reader(text, source)
    try:
        return reader.read(discount), reader.is_mdp
    except FormatError:
        raise
    except InputError as error:
        raise reader.error(str(error), error.kind) from None


class _Reader:
    """`line` follows the statement that is being read, so that any error can be located."""

    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self.line: int | None = None
        self.number = cache(parse)
        self.uniform_row = cache(lambda width: uniform(range(width)))
        self.identity_rows = cache(identity)
        self.body: list[Statement] = []
        self.declared: dict[str, Statement] = {}
        for statement in timely(statements(text, source)):
            key = statement.head.split()[0]
            if key in TABLES:
                self.body.append(statement)
            elif key in self.declared:
                self.line = statement.line
                raise self.error(f"'{key}:' was already given on line {self.declared[key].line}")
            else:
                self.declared[key] = statement
        self.is_mdp = "observations" not in self.declared

    def error(self, message: str, kind: str = "syntax") -> FormatError:
        return FormatError(message, self.source, self.line, kind)

    def read(self, discount: Fraction | None) -> Specification:
        self.states, self.actions = self.names("state"), self.names("action")
        check_rows(len(self.states), len(self.actions))
        self.observations = Names(1, "observation") if self.is_mdp else self.names("observation")
        values = self.values()
        self.start = self.start_belief()

        transition = OverlaidTable(len(self.actions), len(self.states))
        sensor = OverlaidTable(len(self.actions), len(self.states))
        if self.is_mdp:
            sensor.set_rows(None, None, [((0, ONE),)])
        rules: list[RewardRule] = []
        matrix_zeros: list[int] = []
        for statement in timely(self.body):
            self.line = statement.line
            if statement.head == "R":
                written = self.reward_rules(statement, sign=-1 if values == "cost" else 1)
                if len(statement.fields) == (1 if self.is_mdp else 2):
                    matrix_zeros += [k for k, rule in enumerate(written, len(rules)) if rule.value == 0]
                rules += written
            elif statement.head == "T":
                self.write_probabilities(statement, transition, self.states)
            elif self.is_mdp:
                raise self.error("an 'O:' statement needs an 'observations:' line")
            else:
                self.write_probabilities(statement, sensor, self.observations)

        if discount is None:
            discount = read_discount(self.single_word("discount"))
        self.line = None
        return Specification(
            states=self.states,
            actions=self.actions,
            observations=self.observations,
            discount=discount,
            start=self.start,
            transition=transition.rows(),
            sensor=sensor.rows(),
            rewards=RewardRules(rules, matrix_zeros),
            values=values,
        )

    # The preamble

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

    def single_word(self, key: str) -> str:
        word, *rest = self.words(key)
        if rest:
            raise self.error(f"unexpected {clip(rest[0])} after '{key}: {word[:40]}'")
        return word

    def values(self) -> str:
        word = self.single_word("values") if "values" in self.declared else "reward"
        values = word.lower().removesuffix("s")
        if values not in ("reward", "cost"):
            raise self.error(f"'values:' must be reward or cost, not {clip(word)}")
        return values

    def names(self, kind: str) -> Names:
        words = self.words(kind + "s")
        if len(words) == 1 and words[0].isdecimal():
            return Names(int(self.number(words[0])), kind)
        for word in words:
            if word in RESERVED:
                raise self.error(f"{word} is a keyword and cannot be the name of any {kind}", "reserved-word")
            if "\ufffd" in word:
                raise self.error(f"{clip(word)} is not UTF-8 text (Latin-1, perhaps): save the file as UTF-8")
            if not _is_name(word):
                raise self.error(
                    f"{clip(word)} cannot name any {kind}: give one count, or names separated by spaces, "
                    "each a letter followed by letters, digits, - or _"
                )
        return Names(words, kind)

    def start_belief(self) -> WrittenRow:
        everything = range(len(self.states))
        if "start" not in self.declared:
            return uniform(everything)
        words, head = self.words("start"), self.declared["start"].head
        if head == "start":
            if len(words) == 1 and words[0].lower() == "uniform" and words[0] not in self.states:
                return uniform(everything)
            if not self.lists_states(words):
                return nonzero(enumerate(self.probabilities(words, len(everything), "the start belief")))
        listed = {self.index(word, self.states) for word in words}
        if None in listed:
            listed = set(everything)
        chosen = [s for s in everything if (s not in listed if head == "start exclude" else s in listed)]
        if not chosen:
            raise self.error("'start exclude:' leaves no state")
        return uniform(chosen)

    def lists_states(self, words: list[str]) -> bool:
        """Whether `start:` names states, and does not give probabilities. With one state, "1" is a probability."""
        if len(words) == 1 and words[0].isdecimal():
            return len(self.states) > 1 or self.number(words[0]) == 0
        return _is_name(words[0])

    # The tables

    def index(self, word: str, names: Names) -> int | None:
        if word == "*":
            return None
        if word in names.positions:
            return names.positions[word]
        return names.find(int(self.number(word)) if word.isdecimal() else word)

    def numbers(self, words: Sequence[str], count: int, what: str) -> list[Spelled]:
        values = list(map(self.number, words if len(words) < 1000 else timely(words)))
        if len(values) != count:
            plural = "" if count == 1 else "s"
            raise self.error(f"{what} needs {count} number{plural}, but has {len(values)}", "entry-count")
        return values

    def probabilities(self, words: Sequence[str], count: int, what: str) -> list[Spelled]:
        values = self.numbers(words, count, what)
        for word in dict.fromkeys(words):
            if not 0 <= self.number(word) <= 1:
                raise self.error(f"{what} has the probability {clip(word)}, outside [0, 1]", "probability")
        return values

    def write_probabilities(self, statement: Statement, table: OverlaidTable, columns: Names) -> None:
        _, head, fields, data = statement
        if len(fields) == 4 and not data:  # POMDPFiles.jl puts a colon before the number
            fields, data = fields[:3], fields[3:]
        if not 1 <= len(fields) <= 3:
            raise self.error(f"'{head}:' takes one to three indices, not {len(fields)}")
        a, s, column = [*map(self.index, fields, (self.actions, self.states, columns)), None, None][:3]
        what, width = f"'{head}: {' : '.join(fields)}'", len(columns)
        keyword = data[0].lower() if len(data) == 1 else ""

        if len(fields) == 3:
            (p,) = self.probabilities(data, 1, what)
            if column is not None:
                table.set_cell(a, s, column, p)
            elif p == 0:
                table.set_rows(a, s, [()])
            else:
                table.count_cells(width)
                table.set_rows(a, s, [tuple([(i, p) for i in range(width)])])
        elif keyword == "uniform":
            table.set_rows(a, s, [self.uniform_row(width)])
        elif keyword == "reset" and head == "T":
            table.set_rows(a, s, [self.start])
        elif keyword == "identity" and s is None:
            if width != len(self.states):
                raise self.error(f"{what} cannot be the identity: it needs as many observations as states")
            table.set_rows(a, s, self.identity_rows(width))
        else:
            height = len(self.states) if len(fields) == 1 else 1
            cells = self.probabilities(data, width * height, what)
            table.set_rows(a, s, [nonzero(enumerate(cells[k : k + width])) for k in range(0, len(cells), width)])

    def reward_rules(self, statement: Statement, sign: int) -> list[RewardRule]:
        _, _, fields, data = statement
        axes = [self.actions, self.states, self.states]
        if not self.is_mdp:
            axes.append(self.observations)
        if len(fields) == len(axes) + 1 and not data:
            fields, data = fields[:-1], fields[-1:]
        if not len(axes) - 2 <= len(fields) <= len(axes):
            world = "an MDP (there is no 'observations:' line)" if self.is_mdp else "a POMDP"
            raise self.error(f"'R:' in {world} takes {len(axes) - 2} to {len(axes)} indices, not {len(fields)}")
        given = list(map(self.index, fields, axes))
        free = [range(len(names)) for names in axes[len(fields) :]]
        values = self.numbers(data, prod(map(len, free)), f"'R: {' : '.join(fields)}'")
        rules = []
        for rest, value in timely(zip(product(*free), values)):
            a, s, t, o = (*given, *rest, None)[:4]
            rules.append(RewardRule(a, s, t, o, worth(value) if sign > 0 else -worth(value)))
        return rules
