"""An action's values in a form that can be compared, whatever pydantic features it uses."""

import json
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from pydantic_core import to_jsonable_python


def as_held(action: BaseModel) -> dict[str, str]:
    """What each field really holds, past every serializer and `exclude`."""
    held = {}
    for name, value in action:
        try:
            held[name] = _as_text(value)
        except ValueError as error:
            raise ValueError(f"its field {name} cannot be shown: {error}") from None
    return held


def _as_text(value: Any) -> str:
    return json.dumps(to_jsonable_python(_unwrapped(value), fallback=_state), sort_keys=True)


def _unwrapped(value: Any) -> Any:
    if isinstance(value, Secret | SecretStr | SecretBytes):
        raise ValueError("it holds a secret")
    if isinstance(value, BaseModel):
        fields = {name: getattr(value, name) for name in type(value).model_fields}
        return _unwrapped(fields | (value.model_extra or {}))
    if isinstance(value, dict):
        return {key: _unwrapped(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_as_text, value))
    if isinstance(value, list | tuple):
        return [_unwrapped(item) for item in value]
    return value


def _state(value: Any) -> Any:
    return getattr(value, "__dict__", None) or str(value)


def sets_sorted(dumped: Any, original: Any) -> Any:
    """A set's order differs from process to process, and a key or an id must not."""
    if isinstance(original, set | frozenset) and isinstance(dumped, list):
        return sorted(dumped, key=json.dumps)
    if isinstance(original, dict) and isinstance(dumped, dict):
        named = {str(to_jsonable_python(key)): item for key, item in original.items()}
        return {key: sets_sorted(item, named.get(key)) for key, item in dumped.items()}
    if isinstance(original, list | tuple) and isinstance(dumped, list):
        same_length = len(original) == len(dumped)
        return list(map(sets_sorted, dumped, original)) if same_length else dumped
    return dumped
