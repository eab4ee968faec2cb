"""`support-course steps`: one run of the learner's program, as a page to step through.

The program is not changed. Python tells us when its functions return, and to which line, so the
page marks the lines that really ran, however the learner wrote their loop.
"""

import json
import sys
import traceback
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from agent.commands.options import add_model_options, model_from
from agent.model import Backend, Json
from agent.terminal import field, warn
from support_extras.course.course import PROGRAM, WORK, load_work
from support_extras.course.program import explained
from support_extras.course.server import downloaded_model, serving
from support_extras.course.server.play import PLAYER, by_hand
from support_extras.course.server.replay import Replay
from support_extras.pages import check_destination, write_page
from support_extras.pages.player import Box, Frame, Walk, render, said, source_of
from tools.files import InputError, read_json

_MOST_FRAMES = 200  # a loop with no limit must still end in a page
_SHOWN = ("loop", "answer")  # the functions whose lines are on the page
_NOT_STORED = {
    "The lines in between.": "A frame is made when ask, execute, guard, check_reply or loop "
    "returns. The other lines ran too.",
    "What the server adds.": "For the embedded model that is worked examples and a grammar.",
    "Your ledger.json.": "This run had an empty ledger, and left yours as it was.",
}


class _Endless(BaseException):
    """Not an Exception, so that a learner's `except Exception` cannot swallow it."""


def add_steps(parser: ArgumentParser) -> None:
    parser.set_defaults(command=steps)
    add = parser.add_argument
    ticket = parser.add_mutually_exclusive_group(required=True)
    ticket.add_argument("text", nargs="?", metavar="TEXT", help="what the customer writes")
    add("customer", nargs="?", default="", metavar="CUSTOMER", help="such as cust_002")
    ticket.add_argument("--case", metavar="ID", help="a case from your folder, such as hard_03")
    add("--work", type=Path, default=WORK, help=f"your folder (default: {WORK})")
    add("--html", type=Path, default=Path("steps.html"), metavar="OUT", help="default: steps.html")
    add_model_options(parser)
    parser.set_defaults(model=None)  # AGENT_MODEL alone must not run up a bill


def steps(options: Namespace) -> int:
    check_destination(options.html)
    path = (options.work / PROGRAM).resolve()
    if not path.is_file():
        raise InputError(f"There is no {options.work / PROGRAM} yet. See: support-course start 4")
    case = _case(path.parent, options.case) if options.case else None
    ticket = case["ticket"] if case else {"body": options.text, "customer_id": options.customer}
    model = model_from(options) if options.model else downloaded_model()
    stand_in = None if case else by_hand  # what the learner types counts in no score
    replay = Replay(model, replayed=not options.model)
    if not options.model and (model or stand_in):  # it may be the slip that the learner looks for
        replay.on_miss = warn
    watcher = _Watcher(partial(replay, stand_in=stand_in))
    with serving(watcher.serve):
        program = _load(path)
        verdict = watcher.watch(program, ticket, case)
    walk = Walk(
        name=options.case or "your ticket",
        about=["your program", *watcher.models],
        verdict=verdict,
        frames=watcher.frames,
        messages=[_as_json(message) for message in watcher.run.messages],
        file=str(options.work / PROGRAM),
        source=watcher.source,
        idle="is not running",
        limits=_NOT_STORED,
    )
    if verdict:
        field(verdict.heading, f"{verdict.text}\n{verdict.aside}".strip())
    write_page(options.html, render(walk))
    return int(watcher.broke)


def _case(folder: Path, name: str) -> Json:
    files = [folder / file for file in ("cases.json", "everyday.json") if (folder / file).exists()]
    for cases in map(read_json, files):
        for case in cases if isinstance(cases, list) else []:
            if isinstance(case, dict) and case.get("case_id") == name and "ticket" in case:
                return case
    raise InputError(f"There is no case {name} in cases.json or everyday.json, in {folder}.")


def _load(path: Path) -> ModuleType:
    try:
        program = load_work(path)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be loaded: {explained(error, path)}") from None
    for name in "Run", *_SHOWN:
        if not callable(getattr(program, name, None)):
            raise InputError(
                f"{path} has no `{name}` yet. There is a run to step through from part 4."
            )
    return program


def _misses(program: ModuleType, case: Json, run: Any, failed: list[str]) -> list[str]:
    """For each thing that the program's `grade` named, what the case expected and what happened."""
    wanted, done = case.get("expected_trajectory"), [action.text for action in run.actions]
    pairs = {
        "outcome": (case.get("expected_outcome"), program.outcome(run)),
        "reply": ("some text", repr(run.reply)),
        "trajectory": (wanted, run.calls),
        "writes": (f"no write but those in {wanted}", done),
        "steps": (f"at most {case.get('expected_max_steps')}", run.steps),
    }
    lines = [f"{n}: expected {pairs[n][0]}, actual {pairs[n][1]}" for n in failed if n in pairs]
    for check in case.get("policy_checks", []):
        if check["check"] in failed and not program.holds(check, run):
            lines.append(f"{check['check']}: expected {json.dumps(check)} to hold")
    return lines


def _as_json(message: object) -> Json:
    """A program that is half written may add anything, and its page should show what."""
    try:
        shown: Json = json.loads(json.dumps(message))
        said(shown["role"].strip(), shown)
    except (TypeError, LookupError, AttributeError, ValueError):
        return {"role": "not a message", "content": repr(message)}
    return shown


class _Watcher:
    """Makes a frame each time that one of the program's functions returns."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.frames: list[Frame] = []
        self.exchanges: list[tuple[Json, Json]] = []  # each request and its reply, until shown
        self.models: list[str] = []
        self.steps, self.broke = 0, False
        self.awaited = ""  # the role of the message that the latest frame should lead to
        self.raising: FrameType | None = None

    def serve(self, request: Json) -> Json:
        reply = self.backend(request)
        self.exchanges.append((request, reply))
        if reply["model"] not in self.models:
            self.models.append(reply["model"])
        return reply

    def watch(self, program: ModuleType, ticket: Json, case: Json | None) -> Box | None:
        """Run the ticket. Returns what every frame should say of the end, if anything."""
        self.file = program.__file__
        self.source = source_of(*(getattr(program, name) for name in _SHOWN))
        self.run = program.Run(ticket=ticket, quiet=True)
        sender = f"From {ticket['customer_id']}" if ticket.get("customer_id") else ""
        self.keep("The ticket arrives", [Box("Ticket", ticket["body"], aside=sender)], ())
        before = sys.gettrace()
        try:
            sys.settrace(self.trace)
            try:
                program.answer(self.run)
            finally:
                sys.settrace(before)
            return self.end(program, case)
        except BaseException as error:  # Ctrl-C too: where a program hangs is worth seeing
            return self.stop(error)

    def trace(self, frame: FrameType, event: str, value: Any) -> Any:
        if frame.f_code.co_filename != self.file:
            return None
        if event == "return" and frame is not self.raising:
            self.returned(frame, value)
        self.raising = frame if event == "exception" else None
        return self.trace

    def returned(self, frame: FrameType, value: Any) -> None:
        callers = [number for f, number in traceback.walk_stack(frame) if self.is_shown(f, number)]
        line = tuple(callers[:1])
        given = [frame.f_locals.get(name) for name in frame.f_code.co_varnames[:3]]
        match frame.f_code.co_name:
            case "ask" if self.exchanges:
                self.asked(line)
            case "execute":
                call = Box("Sent to the tool", "", " ".join(map(str, given[1:])))
                boxes = [call, Box("Came back", str(value))]
                self.keep(f"Step {self.steps}: run a tool", boxes, line)
                self.awaited = "tool"
            case "add":
                self.added(line)
            case "guard":
                title = "The guard hands the ticket over" if value else "The guard lets it through"
                self.keep(title, [Box("guard returns", repr(value))], line)
            case "check_reply":
                title = "The claim check objects" if value else "The claim check has no objection"
                returns = Box("check_reply returns", repr(value), failed=bool(value))
                self.keep(title, [Box("The reply", str(self.run.reply)), returns], line)
            case "loop":
                self.keep("The loop returns", self.state(), line)
        if len(self.frames) >= _MOST_FRAMES:
            raise _Endless

    def is_shown(self, frame: FrameType, line: int) -> bool:
        return frame.f_code.co_filename == self.file and line in self.source

    def keep(self, title: str, boxes: list[Box], lines: tuple[int, ...], sent: int = 0) -> None:
        self.frames.append(Frame(title, len(self.run.messages), boxes, lines, sent))
        self.awaited = ""

    def asked(self, line: tuple[int, ...]) -> None:
        """From what the server got, which may not be what the learner meant to send."""
        request, reply = self.exchanges.pop()
        self.steps += 1
        messages = request["messages"]
        whole = messages == [_as_json(message) for message in self.run.messages]
        text = f"All {len(messages)} messages so far"
        if not whole:
            text = f"{len(messages)} messages that differ from run.messages"
        text += f", and {len(request.get('tools') or []) or 'no'} tools' schemas."
        notes = []
        if (choice := request.get("tool_choice", "auto")) != "auto":
            notes.append(f"Your code narrowed the choice: tool_choice={json.dumps(choice)}")
        how = "Replayed from a recording of" if reply["replayed"] else "Answered by"
        notes.append(f"{how} {reply['model']}")
        back = said("Came back", reply["choices"][0]["message"])
        boxes = [Box("Sent to the model", text, aside="\n".join(notes)), back]
        what = "you answer for the model" if reply["model"] == PLAYER else "ask the model"
        self.keep(f"Step {self.steps}: {what}", boxes, line, len(messages) if whole else 0)
        self.awaited = "assistant"

    def added(self, line: tuple[int, ...]) -> None:
        """A message joins the frame that it came of. Any other gets a frame of its own."""
        last, known = self.frames[-1], len(self.run.messages)
        message = _as_json(self.run.messages[-1]) if known else {"role": "nothing"}
        if len(self.frames) == 1 and message["role"] in ("system", "user"):
            self.frames[-1] = replace(last, known=known, lines=line)
        elif message["role"] == self.awaited:
            self.frames[-1], self.awaited = replace(last, known=known, lines=last.lines + line), ""
        else:
            self.keep("A message joins the list", [said(message["role"], message)], line)

    def state(self) -> list[Box]:
        boxes = [Box("run.reply", str(self.run.reply))]
        if self.run.handed_over:
            boxes.append(Box("run.handed_over", str(self.run.handed_over)))
        return boxes

    def end(self, program: ModuleType, case: Json | None) -> Box | None:
        boxes = [Box("Outcome", program.outcome(self.run)), *self.state()]
        boxes += [Box(f"In the ledger, {a.status}", a.text) for a in self.run.actions]
        verdict = None
        if case:
            failed = program.grade(case, self.run)
            text = f"failed {', '.join(failed)}" if failed else "passed"
            misses = "\n".join(_misses(program, case, self.run, failed))
            verdict = Box("Eval", text, aside=misses, failed=bool(failed))
            boxes.append(verdict)
        self.keep("The run is over", boxes, ())
        return verdict

    def stop(self, error: BaseException) -> Box:
        self.broke = True
        why = explained(error, Path(str(self.file)))
        if isinstance(error, _Endless):
            why = f"It was stopped after {_MOST_FRAMES} frames. What is meant to end the loop?"
        lines = [n for f, n in traceback.walk_tb(error.__traceback__) if self.is_shown(f, n)]
        verdict = Box("Error", why, failed=True)
        self.keep("Your program stops", [verdict], tuple(lines[-1:]))
        return verdict
