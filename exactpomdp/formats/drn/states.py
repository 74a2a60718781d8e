"""The part of a DRN file after `@model`. For each state:

state 1 {observation} [a reward for each reward model] label "another label"
    action name [a reward for each reward model]
        successor : probability
"""

import re
from dataclasses import dataclass, field
from fractions import Fraction

from exactpomdp.errors import InputError, TooLargeError
from exactpomdp.formats.drn.header import Header
from exactpomdp.formats.drn.lines import Lines, read_whole
from exactpomdp.model.specification import MAX_ROWS, check_entries
from exactpomdp.rational import Spelled, clip

_STATE_PART = re.compile(r'\{(?P<observation>[^}]*)\}|\[(?P<rewards>[^]]*)\]|"(?P<quoted>[^"]+)"|(?P<word>\S+)')
_ACTION = re.compile(r"([^\s[]+)\s*(?:\[([^]]*)\])?")


@dataclass
class Choice:
    """One action of one state. Here and in a state, `rewards` is empty if the line gives none."""

    line: int | None
    name: str
    rewards: list[Fraction]
    successors: dict[int, Spelled] = field(default_factory=dict)


@dataclass
class State:
    line: int | None
    observation: int | None = None
    rewards: list[Fraction] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)


class Body:
    def __init__(self, lines: Lines, header: Header) -> None:
        self.states: list[State] = []
        self.reward_names: list[str] = []
        self._lines, self._header = lines, header
        self._choice_count = self._entry_count = 0
        for line in lines:
            keyword, *rest = line.split(maxsplit=1)
            if keyword == "state":
                self._read_state("".join(rest).strip())
            elif keyword == "action":
                self._read_action("".join(rest).strip())
            else:
                self._read_successor(line.strip())
        self._check_counts()
        if not self.reward_names:
            self.reward_names = header.reward_models.split()

    def _read_state(self, text: str) -> None:
        number, *rest = text.split(maxsplit=1) or [""]
        s = read_whole(number, "the state's number")
        if s != len(self.states):
            raise InputError(f"expected state {len(self.states)}, not state {s}: they come in order, from 0")
        if s >= self._header.state_count:
            raise InputError(f"there are more states than the {self._header.state_count:,} that @nr_states gives")

        state = State(self._lines.number)
        for part in _STATE_PART.finditer("".join(rest)):
            if part["observation"] is not None and state.observation is None:
                state.observation = read_whole(part["observation"].strip(), "the observation's number")
            elif part["rewards"] is not None and not state.rewards:
                state.rewards = self._read_rewards(part["rewards"])
            elif part["quoted"]:
                state.labels.append(part["quoted"])
            elif part["word"] and not re.search(r'^[{[]|"|\ufffd', part["word"]):
                state.labels.append(part["word"])
            else:
                raise InputError(f"expected a label, not {clip(part[0])}")
        if self._header.type == "POMDP" and state.observation is None:
            raise InputError(f"state {s} has no observation, such as {{0}}, and each state of a POMDP needs one")
        if self._header.type != "POMDP" and state.observation is not None:
            raise InputError(f"state {s} has an observation, but the type is {self._header.type} and not POMDP")
        self.states.append(state)

    def _read_action(self, text: str) -> None:
        if not self.states:
            raise InputError("an action comes before the first state")
        match = _ACTION.fullmatch(text)
        if not match or "\ufffd" in text:
            raise InputError(f"expected an action's name and then its rewards in brackets, not {clip(text)}")
        choices = self.states[-1].choices
        if self._header.type == "DTMC" and choices:
            raise InputError(f"state {len(self.states) - 1} has a second action, but the type is DTMC")
        self._choice_count += 1
        if self._choice_count > MAX_ROWS:
            raise TooLargeError(f"the choices are past the limit of {MAX_ROWS:,}")
        rewards = [] if match[2] is None else self._read_rewards(match[2])
        choices.append(Choice(self._lines.number, match[1], rewards))

    def _read_rewards(self, text: str) -> list[Fraction]:
        rewards = [Fraction(self._header.number(word.strip())) for word in text.split(",")]
        if not self.reward_names:
            self.reward_names = self._header.reward_names(len(rewards))
        if len(rewards) != len(self.reward_names):
            raise InputError(
                f"the brackets hold {len(rewards)} rewards, but earlier ones held {len(self.reward_names)}"
            )
        return rewards

    def _read_successor(self, text: str) -> None:
        target, colon, probability = text.partition(":")
        if not colon:
            raise InputError(f"expected 'state', 'action' or 'successor : probability', not {clip(text)}")
        t = read_whole(target.strip(), "a successor's number")
        if not (self.states and self.states[-1].choices):
            raise InputError("a successor comes before its action")
        if t >= self._header.state_count:
            raise InputError(f"there is no state {t}: they run from 0 to {self._header.state_count - 1}")
        successors = self.states[-1].choices[-1].successors
        if t in successors:
            raise InputError(f"this action already has the successor {t}")
        self._entry_count += 1
        check_entries(self._entry_count)
        successors[t] = self._header.number(probability.strip())

    def _check_counts(self) -> None:
        header = self._header
        if len(self.states) != header.state_count:
            self._lines.number = header.lines["nr_states"]
            raise InputError(f"@nr_states gives {header.state_count:,}, but the file has {len(self.states):,}")
        if header.choice_count not in (None, self._choice_count):
            self._lines.number = header.lines["nr_choices"]
            raise InputError(f"@nr_choices gives {header.choice_count:,}, but the file has {self._choice_count:,}")
