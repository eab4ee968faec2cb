from copy import deepcopy
from types import ModuleType
from typing import Any

from openai.types import CompletionUsage

from support_extras.course.checking import expect, require
from support_extras.course.scripted import calls, says
from support_extras.course.stage import check_program, check_program_asks  # noqa: F401

SYSTEM = {"role": "system", "content": "The prompt."}
OBJECTION = {"role": "user", "content": "(Not sent. Nothing has been paid. Try again.)"}


def check_full(work: ModuleType) -> None:
    """The window is full once less than SPARE of it is free.

    Take the last usage's total_tokens from the window. Before the first request there is no usage.
    """
    edge = 1000 - work.SPARE
    expect(work.is_full([], 1000), False)
    expect(work.is_full([_usage(edge)], 1000), False, "Exactly SPARE tokens free is enough.")
    hint = "The reply stays in the conversation, so count total_tokens, not prompt_tokens."
    expect(work.is_full([_usage(edge - 9, written=10)], 1000), True, hint)
    hint = "Each request holds all that came before it, so only the last one counts."
    expect(work.is_full([_usage(990), _usage(300)], 1000), False, hint)


def check_trim_system(work: ModuleType) -> None:
    """The system message always stays, once.

    Without it the model forgets its rules. It is messages[0].
    """
    for keep in 1, 5:
        kept = work.trim([SYSTEM, *_turn("a", 0), *_turn("b", 0)], keep)
        require(kept[:1] == [SYSTEM] and SYSTEM not in kept[1:], "it first, and once", kept)


def check_trim_turns(work: ModuleType) -> None:
    """The last turns stay, each of them whole.

    Turns differ in length, so cut at a customer's message. An observation without its call is an
    error on most servers.
    """
    a, b, c = _turn("a", 1), _turn("b", 2), _turn("c", 1)
    messages = [SYSTEM, *a, *b, *c]
    before = deepcopy(messages)
    expect(work.trim(messages, 2), [SYSTEM, *b, *c])
    expect(messages, before, "Return a new list, and leave the old one as it was.")
    expect(work.trim(messages, 1), [SYSTEM, *c])
    expect(work.trim(messages, 9), before, "With fewer turns than that, all of them stay.")
    expect(work.trim(messages, 0), [SYSTEM], "Mind that a_list[-0:] is the whole list.")


def check_trim_objection(work: ModuleType) -> None:
    """The claim check's objection starts no turn.

    Its role is "user" too, but it begins with "(Not sent.".
    """
    last = [*_turn("b", 0), OBJECTION, says("It is waiting for approval.")]
    expect(work.trim([SYSTEM, *_turn("a", 0), *last], 1), [SYSTEM, *last])


def check_cache(work: ModuleType) -> None:
    """The cache hits of all the requests are added up.

    They are in usage.prompt_tokens_details.cached_tokens. Some servers leave out the details, and
    some the number: that counts as 0.
    """
    expect(work.cache_hits([_usage(90, cached_tokens=40), _usage(99, cached_tokens=2)]), 42)
    silent = [_usage(90), _usage(90, cached_tokens=None), _usage(90, cached_tokens=7)]
    expect(work.cache_hits(silent), 7)


def _usage(sent: int, written: int = 0, **details: Any) -> CompletionUsage:
    counts = {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}
    return CompletionUsage.model_validate(counts | {"prompt_tokens_details": details or None})


def _turn(name: str, steps: int) -> list[dict[str, Any]]:
    step = [calls((name, "look", {})), {"role": "tool", "tool_call_id": name, "content": name}]
    return [{"role": "user", "content": name}, *step * steps, says(name)]
