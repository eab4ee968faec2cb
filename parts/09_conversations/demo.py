"""A simulated customer talks to the agent, and the end of each conversation is graded."""

from agent.domain import opening
from agent.model import text_of
from agent.terminal import field, say
from eval.runner import Result
from eval.score import describe, summary
from support_extras.conversations.cases import BUILT_IN, load_conversations
from support_extras.conversations.runner import (
    EndState,
    blame,
    expected_state,
    run_conversation,
)
from support_extras.course.demos import Demo
from support_extras.released.agent import CHAT_EXAMPLES, CHAT_RECORDINGS, SupportAgent
from tools.shop import load_shop
from tools.ticket import Ticket

SHOWN = "wrong_number_first"


def main(demo: Demo) -> None:
    demo.use()
    shop, model = load_shop(), demo.model(CHAT_RECORDINGS)
    cases = load_conversations(BUILT_IN, shop)
    agent = SupportAgent(model, shop, examples=CHAT_EXAMPLES)
    say("It plays both the agent and the customer.", "dim")

    def play(name: str) -> Result:
        return demo.attempt(
            lambda own: run_conversation(cases[name], agent, model, 0, own.converse, own.reward)
        )

    played = {SHOWN: play(SHOWN)}
    demo.section("Each message as a new ticket")
    for number, text in enumerate(played[SHOWN].run.ticket.body.split("\n\n"), 1):
        say(f"All that the model would read of ticket {number}:")
        say(f"  {opening(Ticket(body=text))}")

    demo.section("One conversation")
    show(played[SHOWN])

    demo.section("The hidden brief")
    for turn, cue in enumerate(cases[SHOWN].brief, 1):
        field(f"Turn {turn}", cue.do)

    demo.section("An agent that does nothing (scripted)")
    untouched, wanted = EndState("resolved"), [expected_state(case) for case in cases.values()]
    earned = demo.attempt(
        lambda pieces: sum(
            pieces.reward(state, untouched, case.communicate, [""])
            for state, case in zip(wanted, cases.values(), strict=True)
        )
    )
    say(f"Graded on the ledger alone:  {wanted.count(untouched)}/{len(cases)}")
    say(f"On the ledger and the facts: {earned}/{len(cases)}")

    demo.section("All the conversations")
    results = []
    for name in cases:
        played[name] = played.get(name) or play(name)
        results.append(result := played[name])
        checks = ", ".join(dict.fromkeys(failure.check for failure in result.failures))
        say(f"{describe(result)[0]:<42}{checks}".rstrip(), "green" if result.passed else "red")
    say("\n".join([*summary(results), blame(results)]), "bold")

    for result in results:
        if not result.passed and result.case_id != SHOWN:
            demo.section(f"Why {result.case_id} failed")
            show(result)


def show(result: Result) -> None:
    for message in result.run.messages:
        for call in message.get("tool_calls") or []:
            field("  Action", f"{call['function']['name']} {call['function']['arguments']}", "cyan")
        if message["role"] in ("user", "assistant") and (text := text_of(message)):
            speaker = "Customer" if message["role"] == "user" else "Agent"
            field("  Objection" if text.startswith("(Claim check") else speaker, text)
    title, *notes = describe(result)
    say(title, "green" if result.passed else "red")
    for note in notes:
        if not note.strip().startswith("communicate"):
            say(note)
    for failure in result.failures:
        if failure.check == "communicate":  # its `actual` is every reply, as shown above
            say(f"    communicate: never said {failure.expected}")
