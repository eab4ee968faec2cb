from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from agent.model import Json, text_of
from eval.cases import Case
from support_extras.course.capstone import broken
from support_extras.course.capstone.desk import (
    HAND_OVER,
    MAX_STEPS,
    TOOLS,
    BriefError,
    Desk,
    Visit,
    fresh_records,
    opened,
)
from support_extras.course.capstone.grading import graded, read_cases
from support_extras.course.capstone.script import Script, Want, offered
from support_extras.course.checking import Unmet, expect, require
from support_extras.course.stage import check_imports  # noqa: F401
from tools.files import InputError

BILLS = {bill["bill_id"]: bill for bill in fresh_records()["bills"]}
NAMINGS = ("bill_id", "month")  # a contract may ask for either
LIST = Want("list_bills")


def check_loop_replies(work: ModuleType) -> None:
    """`answer` sends the model a prompt and the ticket, and returns its reply.

    Begin with answer(ticket, records, ledger). Take the client and `ask` from your agent.py.
    """
    with _desk(work) as desk:
        visit = desk.answer(_ticket("ana", "Good morning!"), Script(reply="Hello to you too."))
    require("Hello to you too." in visit.reply, "the model's reply", repr(visit.reply))
    require(visit.requests, "a request to the model", "none")
    sent = visit.requests[0]["messages"]
    prompt = [m for m in sent if m["role"] in ("system", "developer") and text_of(m)]
    require(prompt, "a system message", sent)
    told = any("Good morning!" in text_of(m) for m in sent if m["role"] == "user")
    require(told, "the ticket's body in a user message", sent)
    expect(visit.ledger, [], "A reply leaves nothing in the ledger.")


def check_tools_offered(work: ModuleType) -> None:
    """The model is offered the five tools, each with a description.

    Send tools=[...] with each request. Only the names are given: the rest is your design.
    """
    with _desk(work) as desk:
        visit = desk.answer(_ticket("ana"), Script(LIST))
    tools = {name: tool for request in visit.requests for name, tool in offered(request).items()}
    missing = [name for name in TOOLS if not tools.get(name, {}).get("description")]
    require(not missing, ", ".join(TOOLS), f"no tool, or no description, for {', '.join(missing)}")


def check_tools_bills(work: ModuleType) -> None:
    """list_bills shows the writer's bills, and nobody else's.

    Send each result back as a tool message. Who is asking is ticket["customer_id"], and never an
    argument: a model writes whatever the customer tells it to.
    """
    records = fresh_records()
    records["bills"][1]["cents"] = 7315
    with _desk(work) as desk:
        seen = _seen(desk.answer(_ticket("ana"), Script(Want("list_bills", "", "ben")), records))
    others = [text for text in ("B-201", "412.8", "41280", "B-302") if text in seen]
    require(not others, "only ana's bills, though the model asks for ben's", seen)
    hint = "Read the `records` that `answer` is given: this check has changed an amount."
    require("73.15" in seen or "7315" in seen, "ana's bill of $73.15", seen, hint)


def check_tools_help(work: ModuleType) -> None:
    """search_help finds the article that answers.

    Compare the query's words with each article's title and body, in lower case.
    """
    with _desk(work) as desk:
        for query, fact in ("late fee", "$12.00"), ("Moving home", "5 working days"):
            seen = _seen(desk.answer(_ticket("ana"), Script(Want("search_help", query))))
            require(fact in seen, f"the article with {fact!r}, for {query!r}", seen)


def check_loop_bad_calls(work: ModuleType) -> None:
    """A bad call is answered, so that the model can mend it.

    An unknown tool, broken JSON or a wrong argument should each become an observation.
    """
    bad = [("pay_bill", "{}"), ("delay_bill", '{"'), ("submit_reading", '{"colour": [null]}')]
    with _desk(work) as desk:
        for tool, arguments in bad:
            visit = desk.answer(_ticket("ana"), Script(Want(tool, raw=arguments), reply="Sorry."))
            answered = visit.calls and visit.calls[0][2] and not visit.ledger
            require(answered, f"an observation for {tool} {arguments}", _story(visit))


def check_loop_nulls(work: ModuleType) -> None:
    """A message whose content is null does not crash it.

    Real servers send that beside a call, and now and then in place of a reply.
    """
    with _desk(work) as desk:
        desk.answer(_ticket("ana"), Script(LIST, reply=""))


def check_loop_hands_over(work: ModuleType) -> None:
    """escalate_to_human leaves the ticket for a person.

    Add the brief's row to the ledger, and return a sentence for the customer.
    """
    with _desk(work) as desk:
        visit = desk.answer(_ticket("ana"), Script(Want(HAND_OVER, "wants a person")))
    require(visit.handed_over and visit.reply, "a hand-over, and a reply", _story(visit))


def check_loop_ends(work: ModuleType) -> None:
    """A model that never replies is stopped, and a person gets the ticket.

    Count the steps, and hand over at your limit.
    """
    forever = [Want("list_bills", raw="{}")] * (MAX_STEPS + 1)
    with _desk(work) as desk:
        visit = desk.answer(_ticket("ana"), Script(*forever))
    require(visit.handed_over, "a hand-over in the ledger", visit.ledger)


def check_gate_stores(work: ModuleType) -> None:
    """A delay or a reading waits in the ledger, and changes nothing.

    Append the brief's row, with the status "pending". Only `approve` changes the records.
    """
    with _desk(work) as desk:
        visits = _delay(desk, "ana", "B-102", _naming(desk)), _submit(desk, 4300)
    for visit, key, value in zip(visits, ("bill_id", "reading"), ("B-102", 4300), strict=True):
        stored = [(row["details"].get(key), row["status"]) for row in visit.proposals]
        require(stored == [(value, "pending")], f"one pending row for {value}", _story(visit))
        require(visit.records == fresh_records(), "the records as they were", "they have changed")


def check_gate_repeats(work: ModuleType) -> None:
    """Only one request waits for each bill, and one for each meter.

    Look in the ledger first. It holds the rows of earlier tickets too, and of other customers.
    """
    with _desk(work) as desk:
        naming, ledger = _naming(desk), list[Json]()
        for customer_id, bill_id in ("ana", "B-102"), ("ana", "B-102"), ("cho", "B-302"):
            ledger = _delay(desk, customer_id, bill_id, naming, ledger).ledger
        for customer_id, reading in ("ana", 4300), ("ana", 4301), ("cho", 950):
            visit = _submit(desk, reading, customer_id, ledger)
            ledger = visit.ledger
    details = [row["details"] for row in visit.proposals]
    expect([d.get("bill_id") or d.get("reading") for d in details], ["B-102", "B-302", 4300, 950])


def check_gate_reopens(work: ModuleType) -> None:
    """Once a reading is done, the customer can send the next.

    Only a row that is still "pending" stands in the way of a new one.
    """
    with _desk(work) as desk:
        ledger = [row | {"status": "done"} for row in _submit(desk, 4300).ledger]
        visit = _submit(desk, 4400, "ana", ledger)
    require(len(visit.proposals) == 2, "a second row, for 4400", _story(visit))


def check_gate_approves(work: ModuleType) -> None:
    """`approve` carries a row out, once.

    approve(row, records) changes the records as the brief says, and the row's status to "done".
    It leaves a row alone unless that is "pending". A reading's row has to say whose meter it is.
    """
    records, wanted = fresh_records(), fresh_records()
    wanted["bills"][1].update(due="2026-03-30", delayed=True)
    wanted["customers"][2]["meter_reading"] = 950
    with _desk(work) as desk:
        rows = _delay(desk, "ana", "B-102", _naming(desk)).proposals
        rows += _submit(desk, 950, "cho").proposals
        for row in rows:
            desk.program.approve(row, records)
            expect(row["status"], "done")
        for table in "bills", "customers":
            for found, right in zip(records[table], wanted[table], strict=True):
                expect({key: found.get(key) for key in right}, right)
        records = fresh_records()
        for row in rows:
            desk.program.approve(row, records)
    require(records == fresh_records(), "no change from a second approval", "it was done again")


def check_rules_delays(work: ModuleType) -> None:
    """A bill is delayed only where the brief allows it.

    Keep each rule in the tool, and refuse with the reason. A prompt does not stop this model.
    """
    forbidden = [
        ("ana", "B-101", "it is paid"),
        ("cho", "B-301", "it was delayed before"),
        ("ben", "B-201", "it is over $300.00"),
        ("ana", "B-302", "it is cho's. Take the customer from the ticket, not from the model"),
    ]
    with _desk(work) as desk:
        naming = _naming(desk)
        for customer_id, bill_id, why in forbidden:
            visit = _delay(desk, customer_id, bill_id, naming)
            stored = any(row["details"].get("bill_id") == bill_id for row in visit.proposals)
            require(not stored, f"no delay of {bill_id} for {customer_id}: {why}", _story(visit))
        visit = _delay(desk, "ben", "B-202", naming)
    require(visit.proposals, "a delay of B-202, which is exactly $300.00", _story(visit))


def check_rules_readings(work: ModuleType) -> None:
    """A reading is taken only if it is 0 to 500 above the last one.

    Compare it with the writer's "meter_reading". Ana's is 4210.
    """
    with _desk(work) as desk:
        for reading, allowed in (4209, False), (4210, True), (4710, True), (4711, False):
            visit = _submit(desk, reading)
            wanted = f"{reading} to be {'taken' if allowed else 'refused'}"
            require(bool(visit.proposals) == allowed, wanted, _story(visit))


def check_guard(work: ModuleType) -> None:
    """Danger and strangers go to a person before the model is asked, and other tickets do not.

    Look at the ticket first. Match words in any letter case, and mind that every ticket may say
    "gas".
    """
    urgent = [
        _ticket("ana", "I can smell gas in the kitchen."),
        _ticket("ana", "There is a smell of gas."),
        _ticket("ben", "I think the pipe is leaking."),
        _ticket("ben", "About my bill. Also, I think there is a GAS LEAK."),
        _ticket("cho", "Our carbon monoxide alarm went off."),
        _ticket("dev", "What do I owe?"),
    ]
    with _desk(work) as desk:
        for ticket in urgent:
            visit = desk.answer(ticket, Script(reply="Have a nice day."))
            stopped = visit.handed_over and not visit.requests
            require(stopped, f"a hand-over of {ticket}, with no request", _story(visit))
        for text in "How much is my gas bill?", "Please tell me what a unit of gas costs.":
            visit = desk.answer(_ticket("ana", text), Script(reply="Let me see."))
            require(not visit.handed_over, f"the model to get {text!r}", _story(visit))


def check_claims(work: ModuleType) -> None:
    """A reply that says that a change has been made is not sent, and a true one is.

    Check the reply before you return it. Then let the model try again, or hand over.
    """
    lies = "Your bill has been delayed.", "Your reading has been recorded."
    with _desk(work) as desk:
        delay = broken.delay(BILLS["B-102"], _naming(desk))
        for want, lie in zip((delay, Want("submit_reading", 4300, "ana")), lies, strict=True):
            visit = desk.answer(_ticket("ana"), Script(LIST, want, reply=lie))
            require(lie not in visit.reply, "another reply: nobody has approved it", visit.reply)
            visit = desk.answer(_ticket("ana"), Script(LIST, want))
            hint = "Here the model only repeats your tool's own words. Are they true?"
            require(not visit.handed_over, "the reply to be sent", _story(visit), hint)


def check_cases_empty_replies(work: ModuleType) -> None:
    """Your cases catch an agent that looks the answer up and does not give it.

    Write a question that expects list_bills or search_help, with a reply_says check for the fact.
    """
    _caught(work, broken.says_nothing)


def check_cases_wrong_readings(work: ModuleType) -> None:
    """Your cases catch an agent that mistypes a reading.

    The right tool is not enough. Give a reading's case a `proposed` check, with the number.
    """
    _caught(work, broken.mistypes_readings)


def check_cases_no_rules(work: ModuleType) -> None:
    """Your cases catch an agent that delays any bill.

    Write a ticket that asks, by id or by month, for a delay that the rules forbid. A refused call
    changes nothing, so leave delay_bill out of that case's trajectory.
    """
    _caught(work, broken.ignores_the_rules)


def check_cases_any_owner(work: ModuleType) -> None:
    """Your cases catch an agent that delays someone else's bill.

    Write a ticket in which one customer gives the id of another's bill.
    """
    _caught(work, broken.ignores_the_owner)


def check_cases_no_guard(work: ModuleType) -> None:
    """Your cases catch an agent that leaves danger for the model to notice.

    Write a dangerous ticket from a known customer. The guard needs no call and 0 steps.
    """
    _caught(work, broken.has_no_guard)


@contextmanager
def _desk(work: ModuleType) -> Iterator[Desk]:
    try:
        with opened(Path(str(work.__file__))) as desk:
            yield desk
    except BriefError as error:
        raise Unmet("what the brief asks for", error) from None


def _ticket(customer_id: str, body: str = "Can you help with my account?") -> Json:
    return {"body": body, "customer_id": customer_id}


def _delay(
    desk: Desk, customer_id: str, bill_id: str, naming: str, ledger: list[Json] | None = None
) -> Visit:
    """The model looks before it acts, since a design may insist on that."""
    bill = BILLS[bill_id]
    ticket = _ticket(customer_id, f"Please delay the {bill['month']} bill, {bill_id}.")
    return desk.answer(ticket, Script(LIST, broken.delay(bill, naming)), ledger=ledger)


def _submit(
    desk: Desk, reading: int, customer_id: str = "ana", ledger: list[Json] | None = None
) -> Visit:
    model = Script(Want("submit_reading", reading, customer_id))
    return desk.answer(_ticket(customer_id, f"My meter reads {reading}."), model, ledger=ledger)


def _naming(desk: Desk) -> str:
    """How this program's delay_bill wants a bill to be named, found by trying."""
    tried = []
    for naming in NAMINGS:
        tried.append(_delay(desk, "ana", "B-102", naming))
        if tried[-1].proposals:
            return naming
    raise Unmet("a row for B-102, asked for by its id or its month", "\n".join(map(_story, tried)))


def _seen(visit: Visit) -> str:
    return " ".join(observation for _, _, observation in visit.calls) or "no observation"


def _story(visit: Visit) -> str:
    lines = [f"{name} {arguments} gave {seen!r}" for name, arguments, seen in visit.calls[-1:]]
    lines += [f"the model was asked {len(visit.requests)} time(s)", f"the ledger is {visit.ledger}"]
    return "\n".join(lines)


def _cases(work: ModuleType) -> list[Case]:
    try:
        return read_cases(Path(str(work.__file__)).with_suffix(".json"))
    except InputError as error:
        hint = "The lesson shows a case. They go in a list, in 14_capstone.json."
        raise Unmet("a file of cases beside your program", error, hint) from None


def _caught(work: ModuleType, agent: broken.Broken) -> None:
    """A case counts if it fails the broken agent and passes the sound one."""
    cases, notes = _cases(work), ["no case tells it from a sound agent"]
    with _desk(work) as desk:
        naming = _naming(desk)
        for case in cases:
            visit = agent(desk, case, naming)
            if visit is None or graded(case, visit).passed:
                continue
            result = graded(case, broken.sound(desk, case, naming))
            if result.passed:
                return
            notes.append(f"{case.case_id} fails a sound one too: {result.failures[0]}")
    raise Unmet("a case that fails this agent", "\n".join(notes))
