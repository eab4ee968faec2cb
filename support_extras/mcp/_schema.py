"""A server's JSON Schema for a tool: what the model is shown, what code fills in, what is sent."""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from jsonschema import Draft7Validator, SchemaError, validators
from referencing import Registry, Specification
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, specification_with

from tools.contracts import ToolError, note

Json = dict[str, Any]
_Path = tuple[str, ...]  # ("filter", "user") is arguments["filter"]["user"]

MAX_PARTS = 20_000  # each counted once for every way that leads to it


class Unusable(Exception):
    """Why a tool cannot be offered."""


class Schema:
    def __init__(self, given: Json) -> None:
        self._root, kind = deepcopy(given), _dialect(given)
        self._dialect: Specification[Any] = specification_with(
            kind.ID_OF(kind.META_SCHEMA), DRAFT202012
        )
        # JSON Schema lets a misspelt key through unless told otherwise.
        strict = {"unevaluatedProperties": False} if "properties" in given else {}
        self._validator = kind(strict | self._root, registry=Registry())  # so no `$ref` is fetched

    def problems(self, arguments: Json) -> str:
        try:
            errors = list(self._validator.iter_errors(arguments))
        except re.error:  # patterns are JavaScript's, and Python cannot read \p{L}
            return ""  # so the server has to check this call
        return "; ".join(f"{error.json_path}: {error.message}"[:200] for error in errors[:5])

    def places(self, bound: Mapping[str, Any]) -> set[_Path]:
        """Wherever these arguments are, however deep. One that code cannot reach is refused."""
        found: set[_Path] = set()
        seen: set[tuple[int, _Path | None]] = set()

        def visit(part: Any, path: _Path | None, above: tuple[int, ...]) -> None:
            path = None if id(part) in above else path  # it holds itself, so it has no one place
            if not isinstance(part, dict) or (id(part), path) in seen:
                return
            seen.add((id(part), path))
            if len(seen) > MAX_PARTS or "$dynamicRef" in part or "$recursiveRef" in part:
                raise Unusable("its schema is too involved to search for a bound argument")
            fields, above = part.get("properties", {}), (*above, id(part))
            for key in bound.keys() & {*fields, *part.get("required", [])}:
                if path is None:
                    raise Unusable(f"{key!r} is inside a list, a map or a condition")
                found.add((*path, key))
            for key in fields.keys() - bound.keys():
                visit(fields[key], None if path is None else (*path, key), above)
            for same in [*self._joined(part), *part.get("anyOf", []), *part.get("oneOf", [])]:
                visit(same, path, above)
            done = ("properties", "allOf", "anyOf", "oneOf", "$defs", "definitions")
            for other in self._dialect.subresources_of({k: part[k] for k in part if k not in done}):
                visit(other, None, above)

        if bound:
            visit(self._root, (), ())
        return found

    def shown(self, bound: Mapping[str, Any]) -> Json:
        """Without the bound arguments, and with its own on top, where providers want them."""
        top = {k: v for k, v in self._root.items() if k not in ("$ref", "allOf")}
        fields: Json = {}
        required: list[str] = []
        parts = [self._root]
        for part in parts:
            fields = fields | part.get("properties", {})
            required += part.get("required", [])
            parts += [p for p in self._joined(part) if isinstance(p, dict) and p not in parts]
        fields = {key: value if isinstance(value, dict) else {} for key, value in fields.items()}
        top = deepcopy(top | {"properties": fields, "required": list(dict.fromkeys(required))})
        for part in self._parts(top):
            for key in bound:
                part.get("properties", {}).pop(key, None)
                if key in part.get("required", []):
                    part["required"].remove(key)
        return top

    def _joined(self, part: Json) -> list[Any]:
        """The other parts that the same value has to fit."""
        if "$ref" not in part:
            return list(part.get("allOf", []))
        resolver = Registry().resolver_with_root(self._dialect.create_resource(self._root))
        try:
            return [resolver.lookup(part["$ref"]).contents, *part.get("allOf", [])]
        except Unresolvable:
            raise Unusable(f"its schema refers to {part['$ref']:.200}, which it lacks") from None

    def _parts(self, part: Any) -> Iterator[Json]:
        if isinstance(part, dict):
            yield part
            inner = {id(p): p for p in self._dialect.subresources_of(part)}
            inner |= {id(p): p for p in part.get("$defs", {}).values()}  # used under draft 7 too
            for each in inner.values():
                yield from self._parts(each)


def filled(given: Json, bound: Mapping[str, Any], places: set[_Path]) -> Json:
    """The model's arguments, with the bound ones put in, and over any that it sent unasked."""
    arguments = deepcopy(given) | {key: bound[key] for key in bound.keys() & given.keys()}
    for *parents, key in sorted(places):
        holder = arguments
        for name in parents:  # one that was left out is made: no filter may mean everyone's data
            if holder.get(name) is None:
                holder[name] = {}
            holder = holder[name]
            if not isinstance(holder, dict):
                raise ToolError(note(f"Bad arguments: {name} has to be an object. Call it again."))
        holder[key] = bound[key]
    return dict(sorted(arguments.items()))


def _dialect(schema: Json) -> Any:
    """Servers that name none are often written to draft 7, whatever the protocol's default."""
    problems = []
    for kind in validators.validator_for(schema), Draft7Validator:
        try:
            kind.check_schema(schema, format_checker=None)  # which would compile each pattern
            return kind
        except SchemaError as error:
            problems.append(error.message)
    raise Unusable(f"it has a bad schema: {problems[0]:.200}")
