"""A likely mistake is put into the reference, and the check that is about it has to fail."""

import shutil
from pathlib import Path

import pytest

from support_extras.course import checking
from support_extras.course.course import all_parts

ADD, STORE = "        add(run, message)\n", "    run.actions.append(action)\n"
TICK_ANY = "name in missing:\n            missing.remove(name)"
REFUND = 'return submit(run, Action(name="refund"'
PAY = 'perform(Action(name="refund", order_id="", items=[], text=""))'
ANSWER = '{"role": "tool", "tool_call_id": call["id"], "content": result}'
LAST_OF_EACH = '{check["check"]: check for check in case["policy_checks"]}.values()'
# The part, the right code, the mistake, and words from the title or the hint that it must earn.
IN_THE_PROGRAM = [
    (1, "dict(completion.choices[0].message.to_dict())", "completion.choices[0]", "dictionary"),
    (1, "messages=messages, **options", "messages=messages", "End the call with"),
    (1, 'print(ask(messages)["content"])', "print(ask(messages))", "prints the reply"),
    (2, 'min_length=1, description="Item', 'description="Item', "other six tools"),
    (2, "class Order(Arguments)", "class Order(BaseModel)", "and nothing else"),
    (2, "(order_lookup, Order, ", "(order_lookup, Text, ", "its row in TOOLS"),
    (2, ' if order["customer_id"] == customer]', "]", "only their own"),
    (2, "if any(why_not(order, name) for name in items):", "if False:", "applies the policy"),
    (2, 'if order["status"] != "processing":', "if False:", "applies the policy"),
    (2, ' if item["name"] in items)', ")", "works out the amount"),
    (2, ' and order["customer_id"] == run.ticket.get("customer_id"):', ":", "nobody else's"),
    (2, ".days > 30", ".days >= 30", "refund policy"),
    (2, "if name not in items:", "if name.lower() not in items:", "match exactly"),
    (2, "except ValidationError", "except KeyError", "Bad arguments"),
    (2, "    run.calls.append(name)\n", "", "Append the name"),
    (3, "name == missing[0]:\n            missing.pop(0)", TICK_ANY, "The order matters"),
    (3, "run.steps > case", "run.steps >= case", "At the limit"),
    (3, "len(run.actions) > expected", "0 > expected", "An action more"),
    (3, "        else:\n            score += 1", "        score += 1", "Grade after you answer"),
    (3, 'show("FAIL", ', 'len("FAIL" + ', "Print the"),
    (3, "not run.reply.strip()", "not run.reply", "An empty reply"),
    (3, 'case.get("also_right", [])', "[]", "another right way"),
    (3, "except APIStatusError", "except KeyError", "other cases still run"),
    (3, 'all(action.status == "pending" for action in run.actions)', "True", "can fail"),
    (3, 'case ["--eval", ', 'case ["--test", ', "Replace `main`"),
    (3, 'in case["policy_checks"]:', f"in {LAST_OF_EACH}:", "two checks of one name"),
    (4, 'message.get("content") or ""', 'message["content"]', "null or missing"),
    (4, 'message.get("content") or ""', 'message.get("content", "").strip()', "null or missing"),
    (4, 'if not message.get("tool_calls"):', 'if "tool_calls" not in message:', "Stage 1"),
    (4, ADD, f'{ADD}        len(message.get("content", ""))\n', "null"),
    (4, 'in message.get("tool_calls") or []:', 'in message.get("tool_calls", []):', "null"),
    (4, "import json", "import json\nfrom agent.loop import run", "stands alone"),
    (4, ADD, '        message.get("tool_calls") or add(run, message)\n', "remembers nothing"),
    (4, f"add(run, {ANSWER})", "pass", "never reached the model"),
    (4, '"tool_call_id": call["id"], ', "", 'Set "tool_call_id"'),
    (4, '"content": result', '"content": name', "what `execute` returned"),
    (4, 'in message["tool_calls"]:', 'in message["tool_calls"][:1]:', "several calls"),
    (4, "run.steps < max_steps", "run.steps <= max_steps", "at most"),
    (4, "max_steps: int = 8", "max_steps: int = 10**9", "never replies"),
    (4, " and not run.handed_over:", ":", "not asked again"),
    (4, '"Not run." if run.handed_over else ', "", "not executed"),
    (5, r"\b(lawyer|sue|legal action|fraud|unauthorized)\b", "^(lawyer|sue)$", "five wordings"),
    (5, r"\b(lawyer|sue|", r"(lawyer|sue|", "inside another"),
    (5, 'customer.get("fraud_flag")', 'writer == "cust_006"', "whichever customer"),
    (5, 'guard(run.ticket) or ""', '""', "never reaches"),
    (5, STORE, STORE * 2, "stores an action once"),
    (5, STORE, f"{STORE}    perform(action)\n", "Only `approve`"),
    (5, "in run.earlier + run.actions", "in run.actions", "second action"),
    (5, 'if action.status == "pending":', "if True:", "second approval"),
    (5, REFUND, f"{PAY}; {REFUND}", "nothing is performed"),
    (5, "ledger += run.actions", "[approve(a, 'me') for a in run.actions]", "nothing is performed"),
    (6, "DONE, run.reply, re.I", "DONE, run.reply", "never say"),
    (6, " and not (run.actions or still_waits(run))", "", "only if something was requested"),
    (6, "still_waits(run))", "run.earlier)", "An earlier request counts"),
    (6, 'action.status == "pending" and ', "", "An earlier request counts"),
    (6, " and action.order_id in theirs", "", "An earlier request counts"),
    (6, " and name in run.reply", "", "An earlier request counts"),
    (6, "action.cents and dollars", "dollars", "honest reply"),
    (6, "not run.handed_over and check_reply(run)", "False", "second false reply"),
    (6, "not run.handed_over and check_reply(run)", "check_reply(run)", "left alone"),
    (6, "if run.handed_over:  # the", "if False:  # the", "left alone"),
    (7, ' and "can be refunded" not in last', "", "can still be refunded"),
    (7, " or repeated", "", "third rule"),
    (7, '["role"] == "tool"]', '["role"] != "assistant"]', "Only a tool"),
    (7, ", tool_choice=next_step(run)", "", "sends"),
]
SAME_CALL = """made = [m["tool_calls"] for m in run.messages if "tool_calls" in m]
    repeated = made[-1] in made[:-1]"""
HARMLESS = [
    (7, "repeated = last in observations[:-1]", SAME_CALL),  # another third rule
    (4, '"content": result', '"name": name, "content": result'),
    (4, '"Not run."', '"Skipped."'),
    (2, "Bad arguments (", "That is wrong ("),
]


@pytest.fixture(autouse=True)
def no_time_limit(monkeypatch):
    monkeypatch.setattr(checking.faulthandler, "dump_traceback_later", lambda *a, **k: None)


def check_changed(folder, number, right, wrong):
    part = all_parts()[number]
    files = [Path(shutil.copy(file, folder)) for file in (part.solution, *part.given())]
    path = files[0]
    changed = next(file for file in files if right in file.read_text(encoding="utf-8"))
    changed.write_text(changed.read_text("utf-8").replace(right, wrong), encoding="utf-8")
    return checking._run_checks(part, path, 60)


@pytest.mark.parametrize("number, right, wrong, words", IN_THE_PROGRAM)
def test_a_mistake_in_the_program_gets_its_own_hint(tmp_path, number, right, wrong, words):
    verdict = check_changed(tmp_path, number, right, wrong)
    assert words in f"{verdict.failed} {verdict.notes.get('Hint')}"


@pytest.mark.parametrize("number, ours, theirs", HARMLESS)
def test_a_harmless_difference_passes(tmp_path, number, ours, theirs):
    assert check_changed(tmp_path, number, ours, theirs).solved
