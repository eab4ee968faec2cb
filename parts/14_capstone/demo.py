"""The program's cases, scored. A case that fails is shown step by step."""

from agent.terminal import field, say
from eval.score import show_result
from support_extras.course.capstone.desk import opened
from support_extras.course.capstone.grading import graded, read_cases, ticket_of
from support_extras.course.capstone.showing import show_visit
from support_extras.course.program import ProgramDemo


def main(demo: ProgramDemo) -> None:
    if not (demo.ours or demo.replay.model):
        say("\nYour prompt and tools are your own, so no recording holds the model's replies.")
        say("Add --live for the embedded model, or --model NAME. --solution replays ours.")
        say('With no model, add --text "A TICKET", and take the model\'s steps yourself.')
        return
    cases, score = read_cases(demo.path.with_suffix(".json")), 0
    demo.section("The cases")
    with opened(demo.path) as desk:
        for case in cases:
            try:
                visit = desk.answer(ticket_of(case), demo.replay)
            except Exception as error:  # it costs this case, and not the whole score
                say(f"[FAIL] {case.case_id}\n    {type(error).__name__}: {error}", "red")
                demo.status = 1
                continue
            result = graded(case, visit, demo.replay.model)
            show_result(result)
            if not result.passed:
                show_visit(ticket_of(case), visit)
            score += result.passed
    field("Score", f"{score}/{len(cases)}", "bold")
