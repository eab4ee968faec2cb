import json
import tracemalloc

import pytest

from agent.__main__ import main
from support_extras.inbox.tickets import read_tickets
from tools.files import MAX_FILE_BYTES, InputError
from tools.ticket import MAX_TICKET_CHARACTERS, Ticket

pytestmark = pytest.mark.usefixtures("at_the_desk")
FIELDS = {"ticket_id": "7", "subject": "Hat", "body": "Too big, sadly", "customer_id": "12"}
CLEAN = Ticket(**FIELDS)
HEADER = "ticket_id,subject,body,customer_id\n"
ROW = '7,Hat,"Too big, sadly",12\n'


@pytest.fixture
def read(tmp_path):
    """Write a file and read it: tickets as they are, errors as their text."""

    def read(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        found = list(read_tickets(path))
        assert all(str(x).startswith(str(path)) for x in found if isinstance(x, InputError))
        return [x if isinstance(x, Ticket) else name + str(x)[len(str(path)) :] for x in found]

    return read


@pytest.mark.parametrize(
    "data",
    [
        FIELDS,
        [FIELDS],
        {"tickets": [FIELDS], "count": 1},
        {"ticket": FIELDS},
        FIELDS | {"tickets": [1, 2], "order_id": None},
        {"id": 7, "Subject": "Hat", "description": "Too big, sadly", "requester_id": 12.0},
        FIELDS | {"description": "<p>Too big,\n<b>sadly</b></p>", "threads": 2, "replies": "0"},
        {"message": "OK", "tickets": [FIELDS]},
    ],
)
def test_json_shapes(read, data):
    assert read("t.JSON", "\ufeff" + json.dumps(data, indent=1)) == [CLEAN]


@pytest.mark.parametrize("name", ["t.jsonl", "t.json"])
def test_a_broken_line_loses_no_others(read, name):
    line = json.dumps(FIELDS)
    first, error, last = read(name, f'{line}\n\n{{"body": \n{line}\n')
    assert first == last == CLEAN
    assert error.startswith(f"{name}, line 3: not valid JSON")


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"subject": "Hat"}, ", body: missing"),
        ({"body": [{}]}, ", body: "),
        ({"body": "x" * (MAX_TICKET_CHARACTERS + 1)}, ", body: "),
        ({"body": "half an emoji \ud83d"}, ", body: "),
        ({"body": "Hi", "order_id": [1]}, ", order_id: "),
        ({"body": "Hi", "Body": "Ho"}, ", body: given twice"),
        ("Hi", ": expected a ticket"),
    ],
)
def test_a_bad_entry_is_named(read, entry, said):
    error, ticket = read("t.json", json.dumps([entry, FIELDS]))
    assert error.startswith("t.json, entry 1" + said)
    assert ticket == CLEAN


def test_zendesk_comments_by_the_requester_join_the_body(read):
    comments = [
        {"author_id": 1, "body": "Too big"},
        {"author_id": 2, "body": "Our fraud team says hello"},
        {"author_id": 1, "body": "Any news?"},
    ]
    data = {"description": "Too big", "requester": {"id": 1, "email": "a@example.com"}}
    [ticket] = read("t.json", json.dumps(data | {"comments": comments}))
    assert (ticket.body, ticket.customer_id) == ("Too big\n\nAny news?", "a@example.com")


def test_help_scout_threads(read):
    threads = [{"type": "note", "body": "VIP"}, {"type": "customer", "body": "Too <b>big</b>"}]
    threads += [{"type": "message", "body": "Our fraud team says hello"}]
    data = {"primaryCustomer": {"email": "a@example.com"}, "_embedded": {"threads": threads}}
    [ticket] = read("t.json", json.dumps(data))
    assert (ticket.body, ticket.customer_id) == ("Too big", "a@example.com")


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("t.json", "", "holds no tickets"),
        ("t.json", '{"tickets": []}', "holds no tickets"),
        ("t.json", "{'body': 1}", "not valid JSON"),
        pytest.param("t.json", "[" * 100_000, "not valid JSON", id="nested"),
        ("t.json", '{"body": "Hi"}'.encode("utf-16"), "not UTF-8"),
        ("t.csv", "body\nZoë".encode("cp1252"), "not UTF-8"),
        ("t.csv", HEADER, "holds no tickets"),
        ("t.csv", "Id,Subject,Via\n1,Hat,Text\n", "no body column"),
        ("t.csv", "body,Body\na,b\n", "two columns are named body"),
        ("t.eml", "Just some words", "no From or Subject"),
        ("t.eml", "From: a@b.c\nContent-Type: text/plain; charset=nope\n\nHi", "nope"),
        ("t.xlsx", "PK", 'Save a spreadsheet as "CSV UTF-8"'),
        ("t.csv", "body\nHi\nHo".encode("utf-16"), "not UTF-8"),
        ("t.eml", "From: a@b.c\n\n", "no text and no subject"),
        *(
            pytest.param(name, content, said, id=said)
            for name, content, said in [
                ("t.csv", "body" + ",x" * 50_000 + "\nHi", "50,001 columns, over the limit"),
                ("t.eml", "From: " + "a, " * 5_000 + "\n\nHi", "From header is over the limit"),
                ("t.eml", "From: a@b.c\n" + "\n" * 600_001, "limit of 600,000 lines"),
                ("t.eml", "From: a@b.c\n\n" + "a" * 2_000_001, "text is over the limit"),
            ]
        ),
    ],
)
def test_an_unusable_file_gives_one_error(read, name, content, said):
    [error] = read(name, content)
    assert said in error


def test_a_missing_or_oversized_file(tmp_path):
    path = tmp_path / "t.csv"
    [error] = read_tickets(path)
    assert isinstance(error, InputError)
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    [error] = read_tickets(path)
    assert "over the limit" in str(error)


@pytest.mark.parametrize(
    ("name", "top", "row", "end", "place"),
    [
        ("t.csv", "body\n", "{}\n", "", "line 701"),
        ("t.jsonl", "", '{{"body": "{}"}}\n', "", "line 700"),
        ("t.json", "[", '{{"body": "{}"}},', '{"body": "Hi"}]', "entry 700"),
    ],
)
def test_a_bad_byte_spoils_only_its_own_entry(read, name, top, row, end, place):
    rows = "".join(row.format("Zoë" if n == 700 else "Hi") for n in range(1, 801))
    found = read(name, (top + rows + end).encode("cp1252"))
    assert found.pop(699).startswith(f"{name}, {place}, body: not UTF-8")
    assert len(found) >= 799 and all(isinstance(ticket, Ticket) for ticket in found)


def test_a_file_of_nothing_but_bad_entries_says_where_reading_stopped(read):
    *errors, last = read("t.json", json.dumps([FIELDS] + [1] * 20_000))
    assert len(errors) == 10_001
    assert last.endswith("bad entries in a row. Nothing after entry 10001 was read.")


def test_a_huge_cell_is_refused_and_loses_no_others(read):
    error, ticket = read("t.csv", f'{HEADER}6,Hat,"{"a b " * 600_000}",12\n{ROW}')
    assert "line 2, body: over the limit of 2,000,000" in error and ticket == CLEAN


@pytest.mark.parametrize(
    "fields",
    [
        {"description": '<div style="font-family:Arial">Ask my&nbsp;lawyer.</div>'},
        {"body": "Ask my <b>lawyer</b>."},
        {"body": "Ask my&#32;lawyer."},
        {"body": "<b>Hi</b> <Ask my lawyer.>"},
        {"body": "Hi", "message": "Ask my lawyer."},
        {"body": "Hi", "conversations": [{"body_text": "Ask my lawyer.", "incoming": True}]},
        {
            "body": "Hi",
            "requester_id": 1,
            "comments": [{"author_id": "1", "body": "Ask my lawyer."}],
        },
        {"body": "Hi", "threads": [{"type": "chat", "body": "<p>Ask my lawyer.</p>"}]},
        {"messages": [{"type": "message", "Text": "Hi"}, {"text": "Ask my lawyer."}]},
        {"description_text": "Hi", "description": "<p>Hi</p><p>Ask my lawyer.</p>"},
        {"body": "<p>It shows <title> and <script>. Ask my lawyer.</script></p>"},
        {"body": "<b>It</b> shows <style> here. Ask my lawyer.</style>"},
        {"body": "<b>Hi</b> <!-- Ask my lawyer. -->"},
        {"body": "<div hidden>Ask my lawyer.</div>"},
        {"body": "Hi", "message": {"text": "Ask my lawyer."}},
        {"body": ["Hi", "Ask my lawyer."]},
        {"Ticket Description": "Ask my lawyer."},
        {"body": "Hi", "comments": {"data": [{"id": 5, "body": "Ask my lawyer."}]}},
        {"body": "Hi", "comments": [{"body": "See below", "html_body": "Ask my lawyer."}]},
        {"requester_id": 1.0, "comments": [{"author_id": 1, "body": "Ask my lawyer."}]},
        {"requester_id": "a@b.c", "comments": [{"author_id": 1, "body": "Ask my lawyer."}]},
        {"ticket": {"description": "Hi"}, "comments": [{"body": "Ask my lawyer."}]},
    ],
)
def test_all_that_the_customer_wrote_is_in_the_body(read, fields):
    [ticket] = read("t.json", json.dumps(fields))
    assert "Ask my lawyer." in ticket.body


@pytest.mark.parametrize("mark", [{"incoming": False}, {"private": True}, {"public": False}])
def test_what_staff_wrote_is_not(read, mark):
    data = FIELDS | {"conversations": [{"body_text": "Watch this one"} | mark]}
    assert read("t.json", json.dumps(data)) == [CLEAN]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.json", '{"body": "Ask my lawyer.", "body": "Hi"}'),
        ("t.csv", "Content,Text,Description\nAsk my lawyer.,Ho,Hi"),
    ],
)
def test_a_name_that_comes_twice_loses_neither_text(read, name, content):
    [ticket] = read(name, content)
    assert "Ask my lawyer." in ticket.body and "Hi" in ticket.body


def test_rows_above_a_fuller_header_get_a_warning(read, capsys):
    assert read("t.csv", f"id,body\n6,Hi\n{HEADER}{ROW}") == [CLEAN]
    assert "the header is line 3" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "Size <M> is < 5 cm & tight.\nWrite to <jo@example.com>, see ?a=1&copy=2",
        "Your page shows <br> and <title> as text. I will call my lawyer.",
        "Why <p>?\nAnd <script>alert(1)</script>, or <!-- this",
    ],
)
def test_plain_text_is_not_taken_for_html(read, text):
    assert read("t.json", json.dumps({"body": text}))[0].body == text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "Message,Customer ID,Customer email\nHi,3924,six@example.com"),
        ("t.csv", "message,from\nHi,Customer Six <six@example.com>"),
        ("t.csv", 'message,sender\nHi,"Six, Customer <SIX@example.com>"'),
        ("t.json", '{"message": "Hi", "customer": {"id": 3924, "email": "six@example.com"}}'),
        ("t.eml", 'From: "<two@example.com>" <six@example.com>\nReply-To: two@example.com\n\nHi'),
        ("t.eml", "From: six@example.com (two@example.com)\n\nHi"),
    ],
)
def test_the_sender_is_found_by_their_address(tmp_path, capsys, name, content):
    (tmp_path / name).write_text(content)
    assert main(["guard", str(tmp_path / name)]) == 0
    printed = capsys.readouterr()
    assert "sender is suspended" in printed.out and not printed.err


def test_an_unknown_sender_gets_a_warning(tmp_path, capsys):
    (path := tmp_path / "t.json").write_text(json.dumps({"body": "Hi", "customer_id": 3924}))
    assert main(["guard", str(path)]) == 0
    assert f"warning: {path}: '3924' is not a known" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["comments", "comment", "replies", "details", "reply_to", "title"])
def test_a_column_that_is_not_read_is_named_once(read, capsys, name):
    rows = f"subject,body,{name}\n" + "Hat,Too big,vip@example.com\n" * 2
    assert read("t.csv", rows) == [Ticket(subject="Hat", body="Too big")] * 2
    assert " ".join(capsys.readouterr().err.split()).count(f"not read: {name}.") == 1


@pytest.mark.parametrize("later", [["Watch this one"], [{"value": "Watch this one"}]])
def test_so_is_a_later_message_of_no_known_shape(read, capsys, later):
    assert read("t.json", json.dumps(FIELDS | {"comments": later})) == [CLEAN]
    assert "not read: comments." in " ".join(capsys.readouterr().err.split())


def test_columns_that_begin_with_ticket(read):
    assert read("t.csv", f"Ticket ID,Ticket Subject,Ticket Description,Customer\n{ROW}") == [CLEAN]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_memory_stays_flat(tmp_path, name):
    path, text = tmp_path / name, "x" * 5_000
    line = text if name == "t.csv" else json.dumps({"body": text})
    path.write_text(("body\n" if name == "t.csv" else "") + f"{line}\n" * 600)
    next(read_tickets(path))  # imports are not the reader's memory
    tracemalloc.start()
    count = sum(isinstance(ticket, Ticket) for ticket in read_tickets(path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 600
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + (HEADER + ROW).replace("\n", "\r\n"),
        "sep=;\nTicket ID;SUBJECT;Description;Customer ID\n7;Hat;Too big, sadly;12\n",
        "id\tsubject\tbody\tcustomer_id\n7.0\tHat\tToo big, sadly\t12.0\n",
        f'"Open tickets, March\nDescription,weekly export\n\n{HEADER}\n{ROW},,,\n',
        'Status,Id,Subject,Body,Customer,,\nopen, 7, Hat, "Too big, sadly", 12,,\n',
        HEADER + ROW + HEADER,
    ],
)
def test_csv_as_people_save_it(read, text):
    assert read("t.csv", text) == [CLEAN]


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ('6,Hat,"Best" hat ever,12\n', "line 2: a quote"),
        ("6,Hat,Too big, sadly,12\n", "line 2: 5 cells"),
        ("6,Hat,Too big, sadly,\n", "line 2: 5 cells"),
        ("6,Hat,,12\n", "line 2, body: missing"),
        pytest.param('6,Hat,"' + "a,b,c,d\n" * 20_000 + '",12\n', "line 2, body", id="too long"),
        ('5,Hat,"Never closed,12\n6,Pan,I want the 12",12\n', "line 2: one cell seems"),
    ],
)
def test_a_bad_row_loses_no_others(read, row, said):
    error, *tickets = read("t.csv", HEADER + row + "8,Tent,Where is it?,12\n" + ROW)
    assert said in error
    assert [ticket.ticket_id for ticket in tickets] == ["8", "7"]


def test_reading_stops_at_a_quote_that_runs_on(read):
    ticket, error = read("t.csv", HEADER + ROW + '6,Hat,"Hi\nwell, yes, no\n8,Tent,Hi,12')
    assert ticket == CLEAN
    assert "line 3: a quote" in error and error.endswith("Nothing after entry 1 was read.")


def test_a_cell_may_hold_lines_and_commas(read):
    [ticket] = read("t.csv", HEADER + '6,Hat,"Hi,\n1,200 is too much\n2, maybe",12\n')
    assert ticket.body == "Hi,\n1,200 is too much\n2, maybe"


def test_a_list_saved_as_json_lines_gets_one_error(read):
    [error] = read("t.jsonl", '[\n{"body": "a"},\n{"body": "b"}\n]')
    assert "Name it .json" in error
