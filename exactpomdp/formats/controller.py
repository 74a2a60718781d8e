"""Our JSON for controllers and memoryless tables. docs/evaluating.md defines it."""

import json
from collections import Counter
from typing import Any

from exactpomdp.errors import InputError
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.controller import Controller
from exactpomdp.rational import clip

FORMAT = "exactpomdp-controller"
VERSION = 1
_FIELDS = {"nodes": {"nodes", "start", "start_by_sight"}, "table": {"table", "first"}}


def is_controller(data: Any) -> bool:
    """People type these by hand, so the format and the version may be left out."""
    if not isinstance(data, dict):
        return False
    if "format" in data:
        return bool(data["format"] == FORMAT)
    return "vectors" not in data and not data.keys().isdisjoint(_FIELDS)


def refuse_repeated_keys(text: str) -> None:
    """In valid JSON. A parser keeps only the last of them, which would silently be another policy."""

    def check(pairs: list[tuple[str, Any]]) -> None:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise InputError(f"the key {clip(key)} is used twice in one object")

    json.loads(text, object_pairs_hook=check)


def decode_controller(data: dict[str, Any], model: POMDP) -> Controller:
    if str(data.get("version", VERSION)).removesuffix(".0") != str(VERSION):
        raise InputError(f"version {clip(data['version'])} is unknown: this release reads controllers of version 1")
    kind = "table" if "table" in data else "nodes"
    if unknown := sorted(data.keys() - _FIELDS[kind] - {"format", "version"}, key=str):
        raise InputError(f"unknown field {clip(unknown[0])}: the fields are {', '.join(sorted(_FIELDS[kind]))}")
    if not isinstance(data.get(kind), dict):
        raise InputError(f'expected "{kind}" to be an object')
    if kind == "table":
        return Controller.from_table(model, data["table"], data.get("first"))
    return Controller(model, data["nodes"], data.get("start"), start_by_sight=data.get("start_by_sight"))
