"""The `support-course` command: start a part, check your work, and watch it run."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agent.commands.options import add_model_options, exit_status, model_from
from agent.model.seam import DEFAULT_MODEL
from agent.terminal import field, say
from support_extras.course.capstone.showing import answer_one
from support_extras.course.checking import Verdict, judge, parts_done
from support_extras.course.course import PROGRAM, ROOT, WORK, Part, all_parts
from support_extras.course.program import ProgramDemo
from support_extras.course.server import add_serve, downloaded_model
from support_extras.course.server.replay import Replay
from support_extras.course.stepping import add_steps
from tools.files import InputError


def parser() -> ArgumentParser:
    top = ArgumentParser("support-course", description="Build a support agent, part by part.")
    top.set_defaults(command=show_progress, work=WORK)
    commands = top.add_subparsers(metavar="COMMAND")

    def command(name: str, function: Callable[[Namespace], int], about: str) -> ArgumentParser:
        sub = commands.add_parser(name, help=about, description=about)
        sub.set_defaults(command=function)
        if name != "list":
            sub.add_argument("part", metavar="N", help="the part's number")
        sub.add_argument("--work", type=Path, default=WORK, help=f"your folder (default: {WORK})")
        return sub

    command("list", show_progress, "show your progress and the next step (the default)")
    command("start", start, "put what a part starts from into your folder")
    checker = command("check", check, "check your work; needs no model")
    checker.add_argument("piece", nargs="?", default="", help="one piece only, such as gate")
    checker.add_argument("--solution", action="store_true", help="check the reference instead")
    shower = command("demo", demo, "run a part's demo, from recordings unless told otherwise")
    shower.add_argument("--solution", action="store_true", help="run the reference instead")
    shower.add_argument("--live", action="store_true", help="ask the model, as --model does too")
    shower.add_argument("--text", help="in part 14, answer this one ticket")
    shower.add_argument("--customer", default="ana", help="who writes it (default: ana)")
    add_model_options(shower)
    shower.set_defaults(default_model=shower.get_default("model"), model=None)
    add_serve(commands.add_parser("serve", help="serve a model to your program, with no key"))
    add_steps(commands.add_parser("steps", help="write a page that steps through a run of yours"))
    return top


def main(argv: Sequence[str] | None = None) -> int:
    options = parser().parse_args(argv)
    return exit_status(lambda: options.command(options))


def show_progress(options: Namespace) -> int:
    parts, work = list(all_parts().values()), options.work

    own_files = [part for part in parts if not part.grows and part.work_file(work).is_file()]
    with ThreadPoolExecutor(4) as pool:  # nothing is stored: the files are checked afresh
        solved = pool.map(lambda part: judge(part, part.work_file(work)).solved, own_files)
        done = parts_done(work / PROGRAM) if (work / PROGRAM).is_file() else []
    done += [part for part, passed in zip(own_files, solved, strict=True) if passed]
    judged = [part for part in parts if part.work_file(work).is_file()]
    for part in [part for part in judged if part.grows and part not in done][1:]:
        judged.remove(part)  # the program is at one part at a time
    for part in parts:
        state = "done" if part in done else "started" if part in judged else ""
        if part.capstone and part in done:  # nothing is stored, so we cannot know of a live run
            state = "checked"
        say(f"{state:<9}{part.title}", "green" if part in done else "")
    # A part that is started comes first, and a latecomer goes on from where they joined.
    joined = min((part.number for part in judged), default=0)
    left = [part for part in parts if part not in done]
    # The optional parts, which extend the program, come after the capstone.
    left.sort(key=lambda part: (part not in judged, part.number < joined, part.extends))
    verb = "check" if left and left[0] in judged and not left[0].grows else "start"
    say(f"\nNext: {_command(verb, left[0], options)}" if left else "\nEvery part is done.")
    return 0


def start(options: Namespace) -> int:
    part = find_part(options.part)
    path = part.work_file(options.work)
    options.work.mkdir(parents=True, exist_ok=True)
    note = ""
    if path.exists():
        note = " (already there, and left as it is)"
    elif part.grows and part.number > 1:
        note = f" (our program as part {part.number - 1} left it)"
    files = {options.work / file.name: file.read_bytes() for file in part.given()}
    for target, content in (files | {path: part.starter().encode()}).items():
        if not target.exists():
            target.write_bytes(content)
    say(part.title, "bold")
    field("Read", _shown(part.lesson))
    field("Edit", f"{path}{note}")
    field("Then", _command("check" if part.number else "demo", part, options))  # 0 is given whole
    return 0


def check(options: Namespace) -> int:
    part = find_part(options.part)
    path = part.solution if options.solution else part.work_file(options.work)
    if not path.is_file():
        _say_missing(part, options)
        return 1
    if (verdict := judge(part, path, piece=options.piece)).unavailable:
        raise InputError(verdict.unavailable)
    if verdict.part != part.number:
        field("ok", f"Part {part.number}'s own checks pass.", "green")
        _show_failure(f"Part {verdict.part}: {verdict.failed}", verdict)
        say(f"\nPart {part.number} builds on that. Edit {part.program(path)} and check again.")
        return 1

    for title in verdict.passed:
        field("ok", title, "green")
    if not verdict.solved:
        _show_failure(verdict.failed, verdict)
        say(f"\n{len(verdict.passed)} of {verdict.total} checks pass. Edit {path} and check again.")
    elif options.piece:
        say(f"\nThat piece passes. Check the whole part: {_command('check', part, options)}")
    elif options.solution:
        say(f"\nThe reference passes. Read it here: {_shown(path)}")
    elif part.capstone:
        say("\nEvery check passes, but the model was a script. Your prompt is still untried.")
        say(f"Now score it on a real model: {_command('demo', part, options)} --live")
    else:
        say(f"\nPart {part.number} is done. See your code run: {_command('demo', part, options)}")
    return int(not verdict.solved)


def _show_failure(title: str, verdict: Verdict) -> None:
    field("not yet", title, "bold red")
    for label, text in verdict.notes.items():
        field(label, text)


def demo(options: Namespace) -> int:
    part = find_part(options.part)
    live = options.live or options.model  # AGENT_MODEL alone must not run up a bill
    if options.param and not live:
        raise InputError("--param goes with --live or --model; a recording cannot change.")
    if options.text and not part.capstone:
        raise InputError("--text is for part 14. In the other parts, run your file with python.")
    options.model = options.model or options.default_model
    path = part.solution if options.solution else part.work_file(options.work)
    if not path.is_file():
        _say_missing(part, options)
        say(f"To watch ours: support-course demo {part.number} --solution")
        return 0

    model = model_from(options, DEFAULT_MODEL) if live else None
    if options.text:
        ticket = {"body": options.text, "customer_id": options.customer}
        return answer_one(path, ticket, Replay(model or downloaded_model(), replayed=not live))
    return ProgramDemo(part, path, Replay(model, replayed=not live)).run()


def find_part(text: str) -> Part:
    """'4', '04' and '04_the_loop' are one part."""
    for part in (parts := all_parts()).values():
        if text in (str(part.number), part.folder.name[:2], part.folder.name):
            return part
    raise InputError(f"There is no part {text!r}. Choose from {', '.join(map(str, parts))}.")


def _say_missing(part: Part, options: Namespace) -> None:
    start = _command("start", part, options)
    say(f"There is no {part.work_file(options.work)} yet. Begin with: {start}")


def _command(name: str, part: Part, options: Namespace) -> str:
    where = "" if options.work == WORK else f' --work "{options.work}"'
    return f"support-course {name} {part.number}{where}"


def _shown(path: Path) -> str:
    return str(path.relative_to(ROOT) if Path.cwd() == ROOT else path)
