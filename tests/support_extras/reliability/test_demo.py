from importlib import import_module

from agent.model import Model
from support_extras.course.course import all_parts
from support_extras.course.demos import Demo
from tests.helpers import call, calls, says
from tests.support_extras.reliability.made_up import write

demo = import_module("parts.08_reliability.demo")


def test_the_demo_pairs_the_cases_and_shows_the_experiment_once_there_is_one(
    tmp_path, monkeypatch, capsys
):
    def hands_over_only_with_state(request):
        person = calls(call("escalate_to_human", {"reason": "asked"}))
        return person if "allowed" in request else says("Hello")

    model = Model("scripted.gguf", hands_over_only_with_state)
    monkeypatch.setattr(demo, "EXPERIMENT", tmp_path)
    Demo(all_parts()[8], live=model).run()
    text = " ".join(capsys.readouterr().out.split())
    assert "3/21 4/21 1 0 +0.05 +0.00 to +0.14 could be noise Mended easy_12 Broken none" in text
    assert "there is no table" in text
    write(tmp_path / "state-kept.jsonl", {"a": "PF"}, trials=4)
    Demo(all_parts()[8], live=model).run()
    assert "2 of 4" in capsys.readouterr().out
