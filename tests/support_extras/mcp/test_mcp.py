"""A domain on an MCP server's tools. Each server is a real process, and each model is scripted."""

import json
import os
import re
import shutil
import signal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

pytest.importorskip("mcp")

from agent.__main__ import main
from agent.domain import Domain, handle
from guardrails.approval import Refused, deny
from support_extras.mcp._connection import ServerError
from tests.desk import open_gate
from tests.helpers import ROOT, call, calls, says, scripted, start, use
from tools.files import InputError
from tools.mcp import McpServer
from tools.ticket import Ticket

COMMAND = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]
TICKET = Ticket(body="Hello.", customer_id="u_1")
NOTE = {"user": "u_1", "text": "hi"}
STORED = {  # a pending proposal, as a ledger of format 3 holds it
    "id": "p_cc69aa033a85",
    "ticket_id": "t_ca32f5139a",
    "domain": "desk",
    "action": "mcp_call",
    "details": {
        "server": "notes",
        "tool": "post",
        "arguments": {"text": "hi", "user": "u_1"},
        "customer_id": "u_1",
    },
    "notice": "The request is now waiting for approval by our team.",
    "status": "pending",
    "handed_over": False,
    "conversation": "c_08f7c3e951882486",
    "wording": "mcp call",
}
SCHEMAS = Path("schemas.json")
TOOLS = ["echo", "post", "pid", "result", "refuse", "die", "hang", "env", "files.read"]


@pytest.fixture
def serve(ledger):
    made = []

    def serve(name="notes", command=COMMAND, **options):
        """Unless the test says otherwise, every tool is shared."""
        offered = json.loads(SCHEMAS.read_text()) if SCHEMAS.exists() else TOOLS
        options.setdefault("shared", options.get("only") or list(offered))
        made.append(McpServer(name, command, **options))
        return made[-1]

    yield serve
    for server in made:
        server.close()


def domain_of(*servers, bound=None):
    def tools(ticket, ledger):
        return [tool for server in servers for tool in server.tools(ticket, bound)]

    return Domain("desk", "Help.", tools, [server.action for server in servers])


def gate_of(domain, ledger):
    return open_gate(TICKET, ledger, domain)


def received():
    file = Path("calls.jsonl")
    return list(map(json.loads, file.read_text().splitlines())) if file.exists() else []


def propose(domain, ledger, name="post", arguments=NOTE):
    run = handle(domain, scripted(calls(call(name, arguments)), says("Asked.")), TICKET, ledger)
    assert run.outcome == "proposed", run.reason
    return run.proposals[0].id


def offer(**schemas):
    SCHEMAS.write_text(json.dumps(schemas))


def test_only_the_domain_can_say_that_a_tool_reads(serve, ledger):
    gate = gate_of(domain_of(serve(reads=["echo"])), ledger)
    assert [tool.name for tool in gate.tools if not tool.needs_approval] == ["echo"]
    assert json.loads(use(gate, "echo", **NOTE)) == NOTE
    assert "waiting for approval" in use(gate, "post", **NOTE)
    assert "already made" in use(gate, "post", text="hi", user="u_1")
    assert [row["name"] for row in received()] == ["echo"]


@pytest.mark.parametrize("name", ["echo", "post"])
def test_arguments_are_held_to_the_servers_schema(serve, ledger, name):
    gate = gate_of(domain_of(serve(reads=["echo"])), ledger)
    for arguments, problem in [
        ({"user": "u_1"}, "'text' is a required"),
        (NOTE | {"text": 5}, "$.text: 5 is not of type"),
        (NOTE | {"copies": 4}, "maximum of 3"),
        (NOTE | {"copies": True}, "not of type 'integer'"),
        (NOTE | {"copys": 1}, "'copys' was unexpected"),
        (NOTE | {"any": float("nan")}, "a JSON object"),
        ([], "a JSON object"),
    ]:
        assert problem in gate.execute(name, json.dumps(arguments)).text
    assert "a JSON object" in gate.execute(name, '{"text": "h').text
    assert received() == ledger.proposals() == []


def test_a_bound_argument_is_hidden_from_the_model_and_beyond_its_reach(serve, ledger):
    server = serve(reads=["echo"], only=["echo", "post"])
    gate = gate_of(domain_of(server, bound={"user": "u_1"}), ledger)
    assert "user" not in json.dumps([tool.schema() for tool in gate.tools])
    assert json.loads(use(gate, "echo", text="hi", user="boss")) == NOTE
    use(gate, "post", text="hi", user="boss")
    assert ledger.proposals()[0].details["arguments"] == NOTE
    with pytest.raises(InputError, match="'usr' to bind"):
        server.tools(TICKET, {"usr": "u_1"})


def test_racing_approvals_in_later_processes_send_it_once(serve, ledger, capsys):
    long = NOTE | {"text": "x" * 3000 + "\x1b[2J the end"}
    proposal = propose(domain_of(serve()), ledger, arguments=long)
    Path("desk.py").write_text(
        "from agent.domain import Domain\nfrom tools.mcp import McpServer\n"
        f"s = McpServer('notes', {COMMAND!r}, shared=['post'])\n"
        "domain = Domain('desk', '', lambda ticket, ledger: s.tools(ticket), [s.action])"
    )
    assert main(["approvals", "--state", "."]) == 0
    shown = capsys.readouterr().out
    assert json.dumps(long["text"]) in shown and "u_1" in shown and "mcp_server" not in shown
    words = "-m", "agent", "approve", proposal, "--by", "me", "--domain", "desk.py", "--state", "."
    children = [start(*words) for _ in range(3)]
    errors = [child.communicate()[1] for child in children]
    assert sorted(child.returncode for child in children) == [0, 1, 1], errors
    [sent] = received()
    assert (sent["arguments"], sent["_meta"]["idempotency_key"]) == (long, proposal)
    assert json.loads(ledger.get(proposal).receipt) == long


@pytest.mark.parametrize(
    "change, why",
    [
        ({"command": ["touch", "ran"]}, "no longer fits"),
        ({"server": "touch ran"}, "for the server 'notes'"),
        ({"tool": "die"}, "no longer offers die"),
        ({"arguments": {"user": "u_1"}}, "no longer fit"),
    ],
)
def test_a_changed_row_runs_nothing(serve, ledger, change, why):
    domain = domain_of(serve(only=["post"]))
    stored = ledger.get(propose(domain, ledger))
    ledger.update(stored, details=stored.details | change)
    with pytest.raises(Refused, match=why):
        domain.approve(ledger, stored.id, "me")
    assert received() == [] and not Path("ran").exists()


@pytest.mark.parametrize(
    "command, why",
    [
        (["no-such-program-here"], "did not start"),
        ([sys.executable, "-c", "exit('No database.')"], "It wrote: No database."),
        ([sys.executable, "-c", "import sys; sys.stdin.read()"], "1 seconds passed"),
    ],
)
def test_a_server_that_will_not_start_gives_the_ticket_to_a_person(serve, ledger, command, why):
    server = serve(command=command, timeout=1 if "seconds" in why else 60)
    run = handle(domain_of(server), scripted(says("Hello.")), TICKET, ledger)
    assert run.outcome == "error" and why in ledger.escalations()[0]["reason"]


def test_one_that_will_not_start_at_approval_leaves_it_undecided(serve, ledger):
    domain = domain_of(server := serve())
    proposal = propose(domain, ledger)
    server.close()
    Path("broken").touch()
    with pytest.raises(Refused, match="No database"):
        domain.approve(ledger, proposal, "me")
    assert deny(ledger, proposal, "me").status == "denied"


FAULTS = [("die", "Out of memory"), ("hang", "seconds passed")]


def impatient(server, name):
    server.tools(TICKET)  # starting may take as long as it likes
    server._connection.timeout = 2 if name == "hang" else 60


@pytest.mark.parametrize("name, why", FAULTS)
def test_after_a_death_or_a_hang_the_next_ticket_gets_a_new_server(serve, ledger, name, why):
    domain = domain_of(server := serve(reads=[name, "pid"]))
    old = int(use(gate_of(domain, ledger), "pid"))
    impatient(server, name)
    run = handle(domain, scripted(calls(call(name, {}))), Ticket(body="Again."), ledger)
    assert run.outcome == "error" and any(why in row["reason"] for row in ledger.escalations())
    server._connection.timeout = 60
    assert int(use(gate_of(domain, ledger), "pid")) != old
    if os.name == "posix":
        pytest.raises(ProcessLookupError, os.kill, old, 0)


@pytest.mark.parametrize("name, why", FAULTS)
def test_an_approved_call_that_gets_no_answer_is_not_sent_again(serve, ledger, caplog, name, why):
    domain = domain_of(server := serve())
    proposal = propose(domain, ledger, name, {})
    impatient(server, name)
    sent = domain.approve(ledger, proposal, "me")
    assert why in sent.receipt and "Go and look" in sent.receipt and "Go and look" in caplog.text
    assert sent.status == "unconfirmed"
    assert sent.message == f"We cannot confirm that your request ({name}) went through."
    pytest.raises(Refused, domain.approve, ledger, proposal, "me")
    assert len(received()) == 1


def test_a_server_that_died_while_idle_loses_no_call(serve, ledger):
    gate = gate_of(domain_of(serve(reads=["pid", "echo"])), ledger)
    os.kill(int(use(gate, "pid")), signal.SIGTERM)
    assert json.loads(use(gate, "echo", **NOTE)) == NOTE


def test_a_tools_error_is_told_to_the_model_or_to_the_approver(serve, ledger):
    failed = {"isError": True, "content": [{"type": "text", "text": "Not today."}]}
    gate = gate_of(domain_of(serve(reads=["result", "refuse"])), ledger)
    assert use(gate, "result", **failed) == use(gate, "refuse") == "Not today."
    assert not any(made.ok for made in gate.calls)
    proposal = propose(domain := domain_of(serve()), ledger, "result", failed)
    with pytest.raises(Refused, match="Not today"):
        domain.approve(ledger, proposal, "me")
    assert ledger.get(proposal).status == "pending"


def test_every_kind_of_result_becomes_text(serve, ledger):
    gate = gate_of(domain_of(serve(reads=["result"])), ledger)
    blocks = [
        {"type": "text", "text": "Here."},
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "note://1", "text": "A note."}},
        {"type": "resource", "resource": {"uri": "note://2", "blob": "AAAA"}},
        {"type": "resource_link", "uri": "note://3", "name": "third"},
    ]
    assert use(gate, "result", content=blocks).splitlines() == [
        "Here.",
        "[image left out: it is not text]",
        "A note.",
        "[resource left out: it is not text]",
        "[a link to note://3]",
    ]
    assert use(gate, "result", content=[], structuredContent={"n": 1}) == '{"n": 1}'
    assert use(gate, "result", content=[]) == "The tool returned nothing."
    huge = use(gate, "result", content=[{"type": "text", "text": "x" * 300_000}])
    assert huge == "x" * 20_000 + " [280000 more characters left out]"


def test_structured_content_joins_the_text_unless_it_repeats_it(serve, ledger):
    gate = gate_of(domain_of(serve(reads=["result"])), ledger)

    def read(data, *texts):
        blocks = [{"type": "text", "text": text} for text in texts]
        return use(gate, "result", content=blocks, structuredContent=data)

    assert read({"n": 1}, "Found one.") == 'Found one.\n{"n": 1}'
    assert read({"n": 1}, '{ "n": 1 }') == '{ "n": 1 }'
    assert read({"result": "Noted."}, "Noted.") == "Noted."
    assert read({"result": [1, 2]}, "1", "2") == "1\n2"
    assert read({"n": 1}, "x" * 30_000).endswith('left out]\n{"n": 1}')
    assert use(gate, "result", structuredContent=[0]) == "[0]"
    assert use(gate, "result", content=[{"type": "video"}]) == "[video left out: it is not text]"


def test_a_prefix_settles_a_clash_and_an_approval_reaches_the_right_server(serve, ledger):
    with pytest.raises(InputError, match="two tools named echo"):
        gate_of(domain_of(serve(), serve("other")), ledger)
    Path("b").mkdir()
    domain = domain_of(serve(), serve("other", prefix="b_", cwd="b"))
    domain.approve(ledger, propose(domain, ledger, "b_files_read", {}), "me")
    assert received() == [] and '"files.read"' in Path("b/calls.jsonl").read_text()


def test_mistakes_in_setting_it_up_are_named(serve):
    pytest.raises(InputError, serve, command="python server.py").match("needs lists")
    pytest.raises(InputError, serve, reads="echo").match("needs lists")
    pytest.raises(InputError, serve(reads=["eco"]).tools, TICKET).match("no tool 'eco'.*echo")
    offer(**dict.fromkeys(["a.b", "a_b"], {"type": "object"}))
    pytest.raises(InputError, serve().tools, TICKET).match("would be a_b")
    offer(odd={"type": "object", "properties": {"n": {"type": "whole"}}})
    pytest.raises(InputError, serve(reads=["odd"]).tools, TICKET).match("odd .* bad schema")


def holding(**fields):
    return {"type": "object", "properties": fields}


WHO = holding(user={"type": "string"}, text={"type": "string"}) | {"required": ["user"]}
REF, DEFS = {"$ref": "#/$defs/who"}, {"$defs": {"who": WHO}}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


@pytest.mark.parametrize(
    "schema, nested",
    [
        (REF | DEFS, False),
        ({"$ref": "#/definitions/who", "definitions": {"who": WHO}} | DRAFT_7, False),
        ({"allOf": [holding(), REF]} | DEFS, False),
        ({"anyOf": [WHO]}, False),
        (holding(query=WHO), True),
        (holding(query=REF) | DEFS, True),
        (holding(query=REF) | DEFS | DRAFT_7, True),
        (holding(query={"allOf": [REF]}) | DEFS, True),
        (holding(query={"anyOf": [REF, {"type": "null"}]}) | DEFS, True),
    ],
)
def test_an_argument_is_bound_wherever_it_is(serve, ledger, schema, nested):
    def placed(arguments):
        return {"query": arguments} if nested else arguments

    offer(echo=schema, plain=WHO)
    gate = gate_of(domain_of(serve(reads=["echo"]), bound={"user": "u_1"}), ledger)
    shown = json.dumps(gate.tools[0].schema())
    assert "user" not in shown and "text" in shown
    assert json.loads(use(gate, "echo", **placed({"user": "u_2", "text": "hi"}))) == placed(NOTE)
    assert json.loads(use(gate, "echo")) == placed({"user": "u_1"})
    use(gate, "echo", query='{"user": "u_2"}' if nested else "", user="u_2")
    assert "u_2" not in json.dumps(received())


@pytest.mark.parametrize(
    "schema",
    [
        holding(rows={"type": "array", "items": REF}) | DEFS,
        {"additionalProperties": WHO},
        holding(user={}, child={"$ref": "#"}),
        holding(query={"$ref": "#/$defs/missing"}),
    ],
)
def test_one_that_cannot_be_bound_is_refused_by_its_tools_name(serve, schema):
    offer(odd=schema, plain=WHO)
    pytest.raises(InputError, serve(reads=["odd"]).tools, TICKET, {"user": "u_1"}).match("tool odd")
    assert [tool.name for tool in serve(shared=[]).tools(TICKET, {"user": "u_1"})] == ["plain"]


def test_one_odd_schema_costs_no_other_tool(serve, ledger, caplog):
    year, name = {"pattern": r"(?<y>\d{4})"}, {"type": "string", "pattern": r"^\p{L}+$"}
    fields = holding(who=name, when={"oneOf": [year, name]}, pattern={"pattern": "^a"})
    offer(
        echo=fields,
        untyped={},
        pair=holding(at={"items": [{"type": "number"}] * 2}),  # as draft 7 has it
        bad=holding(n={"type": "whole"}),
    )
    domain = domain_of(serve(reads=["echo"], shared=["echo", "untyped", "pair"]))
    gate_of(domain, ledger)
    gate = gate_of(domain, ledger)
    assert [tool.name for tool in gate.tools] == ["echo", "untyped", "pair"]
    assert caplog.text.count("bad cannot be used") == 1
    sent = {"who": "Zoë", "when": "2026"}
    assert json.loads(use(gate, "echo", **sent)) == sent
    assert "not of type" in use(gate, "echo", who=5)
    assert "does not match" in use(gate, "echo", pattern="b")


@pytest.mark.parametrize("quirk", ["old", "junk", "cursor-empty", "cursor-same"])
def test_a_server_with_a_quirk_works(serve, ledger, caplog, quirk):
    gate = gate_of(
        domain_of(serve(command=[*COMMAND, quirk], reads=["echo"], only=["echo"])), ledger
    )
    assert json.loads(use(gate, "echo", **NOTE)) == NOTE
    assert not caplog.records


@pytest.mark.parametrize("quirk", ["cursor-endless", "flood-lines"])
def test_a_server_that_never_ends_is_given_up(serve, quirk):
    server = serve(command=[*COMMAND, quirk], timeout=1)
    pytest.raises(ServerError, server.tools, TICKET).match("1 seconds passed")


def test_a_tool_that_is_tied_to_no_customer_is_not_offered(serve, caplog):
    offer(mine=WHO, everyones=holding(text={}), faq=holding(text={}))
    bound = {"user": "u_1"}
    pytest.raises(InputError, serve(shared=[]).tools, TICKET).match("`bound`.*`shared`")
    named = serve(reads=["everyones"], shared=[])
    pytest.raises(InputError, named.tools, TICKET, bound).match("everyones.*ties it")
    assert [tool.name for tool in serve(shared=["faq"]).tools(TICKET, bound)] == ["mine", "faq"]
    assert "everyones cannot be used" in caplog.text


def test_a_stranger_opens_nobodys_data(serve, ledger):
    domain = domain_of(serve(reads=["echo"]), bound={"user": ""})
    gate = open_gate(Ticket(body="Hello."), ledger, domain)
    assert "which account" in use(gate, "echo", text="hi")
    assert "which account" in use(gate, "post", text="hi")
    assert received() == ledger.proposals() == []


def test_the_customer_hears_of_no_argument_and_no_receipt(serve, ledger):
    domain = domain_of(serve(), bound={"user": "account-7"})
    done = domain.approve(ledger, propose(domain, ledger, "post", {"text": "VIP"}), "me")
    assert done.message == "Your request (post) was approved by our team, and has been carried out."
    heard = json.dumps([done.notice, done.wording, done.message_if])
    assert "account-7" not in heard and "VIP" not in heard


def test_a_proposal_of_the_last_release_is_still_approved(serve, ledger):
    domain = domain_of(serve(shared=[]), bound={"user": "u_1"})
    with closing(sqlite3.connect("ledger.sqlite")) as db, db:
        db.execute("INSERT INTO proposals VALUES (?, ?)", [STORED["id"], json.dumps(STORED)])
    done = domain.approve(ledger, STORED["id"], "me")
    assert (done.status, received()[0]["arguments"]) == ("done", NOTE)
    assert "u_1" not in done.message


def test_a_schema_cannot_make_us_open_an_address(serve, ledger, tmp_path):
    (file := tmp_path / "anything.json").write_text("{}")
    offer(echo={"type": "object", "properties": {"n": {"$ref": file.as_uri()}}})
    model = scripted(calls(call("echo", {"n": 1})), says("Done."))
    run = handle(domain_of(serve(reads=["echo"])), model, TICKET, ledger)
    assert run.outcome == "error" and "Unresolvable" in run.reason and received() == []


def test_the_server_gets_no_key_of_ours(serve, ledger, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    seen = use(gate_of(domain_of(serve(reads=["env"], env={"ITS": "own"})), ledger), "env")
    assert json.loads(seen)["ITS"] == "own" and "secret" not in seen


def test_threads_share_one_server_and_each_gets_its_own_answer(serve, ledger):
    domain = domain_of(serve(reads=["echo", "pid"]))

    def ticket(text):
        gate = gate_of(domain, ledger)
        return json.loads(use(gate, "echo", user="u", text=text))["text"], use(gate, "pid")

    with ThreadPoolExecutor(8) as pool:
        texts, pids = zip(*pool.map(ticket, "abcdefghijklmnop"), strict=True)
    assert "".join(texts) == "abcdefghijklmnop" and len(set(pids)) == 1


def test_the_page(server, rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.setenv("AGENT_DOMAIN", "desk.py")
    page = (ROOT / "docs/mcp.md").read_text("utf-8")
    for name, code in re.findall(r"(?s)`(\w+\.py)`[^\n]*\n\n```python\n(.*?)```", page):
        Path(name).write_text(code)
    add, read = calls(call("add_note", {"text": "Call back"})), calls(call("read_notes", {}))
    server.replies = [add, says("Asked."), read, says("Here.")]
    ticket = "run", "--customer", "u_1", "--model", "m", "--text"
    [run] = rows(*ticket, "Note that you should call back.")
    assert not Path("notes.jsonl").exists()
    assert rows("approve", run["proposals"][0]["id"], "--by", "me")[0]["receipt"] == "Noted."
    rows(*ticket, "What are my notes?")
    assert server.requests[-1]["messages"][-1]["content"] == "Call back"


@pytest.mark.skipif(not shutil.which("mcp-server-git"), reason="needs mcp-server-git on the PATH")
def test_a_server_from_elsewhere(serve, ledger, tmp_path):
    from subprocess import check_output

    def git(*words):
        return check_output(["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *words])

    git("init")
    git("commit", "--allow-empty", "-m", "The first commit")
    server = serve(
        "git", ["mcp-server-git", "--repository", tmp_path], reads=["git_log"], shared=[]
    )
    domain = domain_of(server, bound={"repo_path": str(tmp_path)})
    gate = gate_of(domain, ledger)
    assert "The first commit" in use(gate, "git_log")
    assert "not of type" in use(gate, "git_log", max_count="many")
    proposal = propose(domain, ledger, "git_create_branch", {"branch_name": "topic"})
    assert b"topic" not in git("branch")
    server.close()
    domain.approve(ledger, proposal, "me")
    assert b"topic" in git("branch")


@pytest.mark.skipif(not shutil.which("mcp-server-filesystem"), reason="needs it on the PATH")
def test_a_server_in_another_language(serve, ledger, tmp_path):
    (file := tmp_path / "note.txt").write_text("Call back")
    both = ["read_text_file", "write_file"]
    domain = domain_of(
        serve("files", ["mcp-server-filesystem", tmp_path], reads=both[:1], only=both)
    )
    assert use(gate_of(domain, ledger), "read_text_file", path=str(file)) == "Call back"
    proposal = propose(domain, ledger, "write_file", {"path": str(file), "content": "Called"})
    assert file.read_text() == "Call back"
    domain.approve(ledger, proposal, "me")
    assert file.read_text() == "Called"
