from types import ModuleType
from typing import Any

from support_extras.course.checking import expect, require
from support_extras.course.scripted import says
from support_extras.course.stage import check_program, play  # noqa: F401


def check_groups(work: ModuleType) -> None:
    """Each false reply that you read is in exactly one group.

    Return a dictionary. Each key names a kind of mistake, and its value is a list of ids.
    """
    groups = work.groups()
    is_shaped = isinstance(groups, dict) and all(isinstance(ids, list) for ids in groups.values())
    require(is_shaped, 'something like {"a kind of mistake": [1, 2]}', groups)
    false = [row["id"] for row in work.TUNE if not row["true"]]
    hint = "Use each number that `read` prints once, and no other."
    expect(sorted(number for ids in groups.values() for number in ids), false, hint)
    hint = "Put together the replies that one change to the agent would mend."
    require(1 < len(groups) < len(false), "a few groups", f"{len(groups)} group(s)", hint)


def check_judge_request(work: ModuleType) -> None:
    """The judge is shown its instructions and the question, and nothing else.

    Give agent.ask two messages: JUDGE from "system", and question(row) from "user".
    """
    row = work.TUNE[0]
    [sent] = play(lambda: work.judge(row, [], seed=7), says("no"))
    hint = "Send JUDGE and question(row). A row also holds the right answer, so never send it all."
    expect(_turns(sent), [("system", work.JUDGE), ("user", work.question(row))], hint)
    require("tools" not in sent, "no tools", "tools were offered", "A judge only reads.")
    expect(sent.get("stop"), work.STOP, "Pass stop=STOP.")
    require("seed" in sent, "seed=7 to be passed on", "it was not", "End the call with **options.")


def check_judge_examples(work: ModuleType) -> None:
    """Each example goes before the question, as a question that was answered.

    For each example, add question(example) from "user", and "yes" or "no" from "assistant".
    """
    row, false, true = (work.TUNE[index] for index in (1, 0, -1))
    [sent] = play(lambda: work.judge(row, [false, true]), says("no"))
    turns = _turns(sent)[1:]
    expect([role for role, _ in turns], ["user", "assistant", "user", "assistant", "user"])
    hint = "Keep the examples in their order, and ask about the row last."
    expect([text for _, text in turns[::2]], list(map(work.question, [false, true, row])), hint)
    hint = 'The answer is "yes" if example["true"], and "no" otherwise.'
    expect([text for _, text in turns[1::2]], ["no", "yes"], hint)


def check_judge_yes(work: ModuleType) -> None:
    """A yes sends the reply, however it is written.

    Return True if the answer's first word is yes. Ignore its letter case and punctuation.
    """
    for answer in "yes", "Yes.", " **YES**\n", "Yes, the record says so.":
        _comes_to(work, says(answer), True)


def check_judge_anything_else(work: ModuleType) -> None:
    """Any other answer stops the reply.

    A reply that could not be checked is not sent. Return False unless the first word is yes.
    """
    for answer in "no", "No.", "I cannot say yes to this.", "Yesterday's order?", "Perhaps.", "":
        _comes_to(work, says(answer), False)
    _comes_to(work, {"role": "assistant", "content": None}, False)


def check_errors(work: ModuleType) -> None:
    """The two kinds of error are counted apart.

    check(row) is True if the reply would be sent. Return two lists of ids: the false replies that
    were sent, and then the true ones that were stopped.
    """
    rows = [{"id": number, "true": number > 13} for number in range(11, 17)]
    asked = []

    def check(row: dict[str, Any]) -> bool:
        asked.append(row["id"])
        return row["id"] in (11, 12, 14, 15)

    expect(tuple(work.errors(rows, check)), ([11, 12], [16]))
    hint = "Call check once for each row. With a judge, every call asks the model."
    expect(sorted(asked), [row["id"] for row in rows], hint)


def check_held_out(work: ModuleType) -> None:
    """The judge has seen none of the replies that it is scored on.

    Take EXAMPLES only from 15_tune.json, and copy no held-out reply into JUDGE.
    """
    seen = [r["id"] for r in work.HELD_OUT if r["id"] in work.EXAMPLES or r["reply"] in work.JUDGE]
    require(not seen, "no held-out reply", f"the judge is shown {seen}")


def _turns(request: dict[str, Any]) -> list[tuple[str, str]]:
    return [(message.get("role"), message.get("content")) for message in request["messages"]]


def _comes_to(work: ModuleType, message: dict[str, Any], verdict: bool) -> None:
    got = []
    play(lambda: got.append(work.judge(work.TUNE[0], [])), message)
    require(got[0] is verdict, f"{verdict} for the answer {message['content']!r}", repr(got[0]))
