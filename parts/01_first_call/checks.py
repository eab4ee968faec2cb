import io
import os
import runpy
from contextlib import redirect_stdout
from types import ModuleType
from unittest.mock import patch

from support_extras.course.checking import expect, require
from support_extras.course.scripted import calls, says
from support_extras.course.stage import check_imports, play  # noqa: F401

QUESTION = {"role": "user", "content": "Where is my order?"}


def check_client(work: ModuleType) -> None:
    """The client goes to the server that the environment names.

    Paste the lesson's first block. It makes `client`, with OPENAI_BASE_URL as the address.
    """
    expect(str(work.client.base_url).rstrip("/"), os.environ["OPENAI_BASE_URL"])


def check_ask_request(work: ModuleType) -> None:
    """`ask` sends the model's name, the messages and any options, once.

    Call client.chat.completions.create with the keywords `model` and `messages`, and **options.
    """
    [sent] = play(lambda: work.ask([QUESTION], seed=7), says("Hello."))
    expect(sent["model"], os.environ["AGENT_MODEL"], "Pass model=MODEL.")
    expect(sent["messages"], [QUESTION], "Send the list that you were given, as it is.")
    require("seed" in sent, "seed=7 to be passed on", sent, "End the call with **options.")


def check_ask_reply(work: ModuleType) -> None:
    """`ask` returns the model's whole message, as a dictionary.

    The message is completion.choices[0].message. Return its to_dict(), not only its text.
    """
    wanted = calls(("call_1", "order_lookup", {"order_id": "ord_1001"}))
    for message in says("It has shipped."), wanted | {"reasoning_content": "I will look."}:
        _comes_back(work, message)


def check_main(work: ModuleType) -> None:
    """Run as a program, it sends the prompt and the ticket, and prints the reply.

    Under `if __name__ == "__main__":`, the ticket is sys.argv[1]. Print the message's "content".
    """
    path, printed = str(work.__file__), io.StringIO()
    with patch("sys.argv", [path, "Is it raining?"]), redirect_stdout(printed):
        [sent] = play(lambda: runpy.run_path(path, run_name="__main__"), says("No idea."))
    wanted = [("system", work.PROMPT), ("user", "Is it raining?")]
    given = [(message.get("role"), message.get("content")) for message in sent["messages"]]
    expect(given, wanted, "Send two messages. Each is a dictionary with a role and a content.")
    text = printed.getvalue()
    require("No idea." in text and "role" not in text, "No idea.", text or "nothing was printed")


def _comes_back(work: ModuleType, sent: dict[str, object]) -> None:
    got, messages = [], [QUESTION]
    play(lambda: got.append(work.ask(messages)), sent)
    require(isinstance(got[0], dict), sent, f"{got[0]!r}, which is not a dictionary")
    expect({key: got[0].get(key) for key in sent}, sent)
    expect(messages, [QUESTION], "Return the message, and leave the caller's list as it was.")
