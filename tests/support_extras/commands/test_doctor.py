import pytest

from agent.__main__ import main
from tests.helpers import call, calls, says


@pytest.mark.parametrize(
    "url",
    ["127.0.0.1/v1", "http://127.0.0.1:port/v1", "http://127.0.0.1:99999", "http://", "closed"],
)
def test_doctor_finds_a_wrong_address(server, monkeypatch, capsys, url):
    server.close()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url if url == "closed" else url)
    assert main(["doctor", "--model", "m"]) == 1
    assert "OPENAI_BASE_URL" in capsys.readouterr().err


@pytest.mark.parametrize(
    "replies, status, words",
    [
        ([calls(call("open_locker", {"number": 7})), says("A hat.")], 0, "accepted"),
        ([calls(call("open_locker", {"number": 7})), (400, "no signature")], 1, "no signature"),
        ([says("I have no tools.")], 1, "cannot call tools"),
        ([says('{"name": "open_locker"}')], 1, "as text"),
        ([(401, "no")], 1, "OPENAI_API_KEY"),
        ([(404, "no")], 1, "--model"),
        (["<html>Welcome</html>"], 1, "OPENAI_BASE_URL"),
    ],
)
def test_doctor(server, capsys, replies, status, words):
    server.replies = replies
    assert main(["doctor", "--model", "m"]) == status
    assert words in "".join(capsys.readouterr())


@pytest.mark.parametrize("reply", [(401, {"error": "No."}), (500, "Down"), "<html>"])
def test_doctor_points_to_the_page_on_servers(server, capsys, reply):
    server.replies = [reply]
    assert main(["doctor", "--model", "m"]) == 1
    assert capsys.readouterr().err.count("docs/providers.md") == 1
