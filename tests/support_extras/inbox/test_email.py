import base64
import random
from email.message import EmailMessage
from html import escape
from pathlib import Path

import pytest

from agent.__main__ import main
from agent.domain import Domain, handle
from guardrails.escalation import check_text
from support_extras.inbox.tickets import read_tickets
from tests.helpers import says, scripted

pytestmark = pytest.mark.usefixtures("at_the_desk")
EXAMPLE = Path(__file__).parents[3] / "examples/ticket.eml"
FROM = b"From: a@example.com\n"
GMAIL = "On Thu, Mar 5, 2026 at 9:12 AM Shop <s@example.com> wrote:"
ATTRIBUTIONS = [
    GMAIL,
    GMAIL.replace(" wrote", "\nwrote"),
    GMAIL.replace("<", "<\n"),
    "On 05/03/2026 09:12, Shop wrote:",
    "> On 5 Mar 2026, at 09:12, Shop wrote:",
    "Am Do., 5. März 2026 um 09:12 Uhr schrieb Shop <s@example.com>:",
]
# Each looks like something that a cleaner of email would cut.
SENTENCES = [
    "This was charged in error and is an unauthorised use of our card.",
    "The notice is confidential and privileged.",
    "Our solicitor will be in touch.",
    "On second thought, I didn’t order the café table.",
    "On 3 March 2026, my lawyer <law@example.com> wrote:",
    f"I will Sue you. {GMAIL}",
    "These came at 10:30:",
    ">50% had holes",
    "> 3 of them leak",
    "--",
    "running shoes",
    "[quoted?] It cost €20 & more.",
    "From: the warehouse",
    "Sent: last week",
    "-----Original Message-----",
    "Sent from my phone",
    "Size <M> is <too small for me>",
]


@pytest.fixture
def read(tmp_path):
    def read(raw):
        (tmp_path / "t.eml").write_bytes(raw)
        [ticket] = read_tickets(tmp_path / "t.eml")
        return ticket

    return read


@pytest.fixture
def body(read):
    return lambda text, kind="plain": (
        read(FROM + f"Content-Type: text/{kind}\n\n{text}".encode()).body
    )


def an_email(rng):
    """The customer's sentences, and an email that has them above a thread."""
    own = rng.sample(SENTENCES, rng.randint(1, 8))
    own.sort(key=lambda line: line.endswith("wrote:"))  # '> …' below one would be a quote
    attribution, gap = rng.choice(ATTRIBUTIONS), rng.choice(["\n", "\n\n"])
    plain = gap.join([*own, attribution, "> The shop's words.\n>\n>> Older ones."])
    shape = rng.choice(["<p>{}</p>", "<div><b>{}</b></div>", "{}<br>", "<li>{}"])
    html = "".join(shape.format(escape(line)) for line in own)
    html += f"<div>{escape(attribution)}<blockquote>The shop's words.</blockquote></div>"
    stub = "Open this in another program."
    versions = rng.choice([(plain, ""), ("", html), (plain, html), (stub, html), (plain, stub)])
    message = EmailMessage()
    message["From"] = "a@example.com"
    for text, subtype in zip(versions, ["plain", "html"], strict=True):
        if text:
            add = message.add_alternative if message.get_payload() else message.set_content
            transfer = rng.choice(["8bit", "base64", "quoted-printable"])
            add(text, subtype=subtype, charset=rng.choice(["utf-8", "cp1252"]), cte=transfer)
    if rng.random() < 0.3:
        message.add_attachment(b"\x89PNG", maintype="image", subtype="png")
    raw = bytes(message).replace(b"cp1252", rng.choice([b"iso-8859-1", b"windows-1252"]))
    return own, raw.replace(b"\n", rng.choice([b"\n", b"\r\n"]))


def test_every_sentence_above_a_quoted_thread_reaches_the_guard_and_the_model(read):
    guarded, requests = [], []
    domain = Domain("desk", "Answer.", lambda *_: [], guard=lambda t: guarded.append(t.text))
    for seed in range(200):
        own, raw = an_email(random.Random(seed))
        handle(domain, scripted(says("Hello."), requests=requests), read(raw))
        for seen in guarded.pop(), requests.pop()["messages"][1]["content"]:
            assert [line for line in own if line not in seen] == [], seed
            assert "The shop's words" not in seen, seed


@pytest.mark.parametrize("attribution", ATTRIBUTIONS)
def test_a_threat_above_or_below_the_thread_escalates_and_the_thread_does_not(read, attribution):
    def verdict(above, below):
        return check_text(
            read(FROM + f"\n{above}\n{attribution}\n>\xa0Fraud?\n{below}".encode()).text
        )

    assert verdict("Hello", "Jo") is None
    assert "legal_threat" in verdict("Hello\n--\nOur solicitor will be in touch.", "Jo")
    assert "legal_threat" in verdict("Hello", ">50% had holes. Ask my lawyer.")


@pytest.mark.parametrize(
    "text",
    [
        "Please refund these:\n--\nrunning shoes\nsocks\n--\nThanks",
        "Please refund these:\n> running shoes\n> socks",
        "Hello\n\n-----Original Message-----\nFrom: Shop\nSent: Monday\n\nWhich hat? The red one.",
        "FYI\n\nBegin forwarded message:\n\n> From: Me\n> Ask my lawyer.",
        f"{GMAIL}\n> Nothing but the quote.",
        "Well?\nOn 05/03/2026 09:12, Jo <A@example.com> wrote:\n> I will call my lawyer.",
        "I rang on 3 March 2026 at 10:30.\nMy bank wrote:\n> We have opened a chargeback.",
        "On 3 March at 10:30 my bank wrote:\n> We have opened a chargeback.",
    ],
)
def test_what_may_be_the_customers_is_kept_as_it_is(body, text):
    assert body(text) == text


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r", b" \n"])
def test_an_email_is_decoded(read, line_end):
    ticket = read(b"\xef\xbb\xbf" + line_end.join(EXAMPLE.read_bytes().splitlines()))
    assert (ticket.ticket_id, ticket.customer_id) == ("401@mail.example.com", "seven@example.com")
    assert ticket.body.endswith("I’d like a refund for the pot, please.")


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("iso-8859-1", "cp1252", "It’s €20"),
        ("US-ASCII", "cp1252", "It’s £20"),
        ("windows-874", "cp874", "สวัสดี"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("gb2312", "gbk", "退貨"),
        ("Shift_JIS", "cp932", "①返品"),
        ("iso-2022-jp", "iso-2022-jp", "返品"),
        ("iso-2022-kr", "iso-2022-kr", "반품"),
        ("iso-8859-8-i", "iso-8859-8", "שלום"),
        ("utf-7", "utf-7", "Zoë"),
        ("utf-16", "utf-16", "Zoë"),
        ("unknown-8bit", "utf-8", "Zoë"),
    ],
)
def test_charset_labels_in_the_subject_and_the_body(read, label, codec, text):
    coded = base64.b64encode(text.encode(codec)).decode()
    head = f"Subject: Re: =?{label}?B?{coded}?=\n =?utf-8?Q?!?= Zoë\n"
    head += f"Content-Type: text/plain; charset={label}\nContent-Transfer-Encoding: base64\n"
    ticket = read(f"{head}\n{coded}".encode())
    assert (ticket.subject, ticket.body) == (f"Re: {text}! Zoë", text)


def test_bytes_that_do_not_fit_get_a_warning_and_still_escalate(read, capsys):
    assert "fraud" in check_text(read(FROM + b"\nI didn\x92t authorise this charge.").text)
    assert "do not fit" in capsys.readouterr().err


def test_the_subject_alone_is_the_message(read):
    assert read(FROM + b"Subject: Refund order 1004\n\n").body == "Refund order 1004"


def test_the_parts_of_an_email(read, capsys):
    message, forwarded = EmailMessage(), EmailMessage()
    message["From"] = "Zoë <a@example.com>"
    message.set_content("Before the *café* <https://x.example> photo", charset="latin-1")
    message.add_alternative("<p>Before the <a><b>café</b></a> photo</p>", subtype="html")
    message.add_attachment(b"\x89PNG", maintype="image", subtype="png")
    message.add_attachment("After <b>it</b>", disposition="inline")
    message.add_attachment("A log file", filename="log.txt")
    forwarded["Subject"] = "My order"
    forwarded.set_content("Sent last week")
    message.add_attachment(forwarded)
    assert read(bytes(message)).body == (
        "Before the *café* <https://x.example> photo\n\nAfter <b>it</b>\n\n"
        "Begin forwarded message:\nMy order\nSent last week"
    )
    assert "attachments are not read (image/png, text/plain)" in capsys.readouterr().err


def test_text_outside_any_part_is_read(read):
    raw = b"Subject: Hat\nContent-Type: multipart/mixed; boundary=wrong\n\nAsk my lawyer."
    assert read(raw).body == "Ask my lawyer."


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<head><title>x</title><style>.fraud{}</style></head>Hi<script>x</script>", "Hi"),
        ("my law<b>yer</b> &amp;&nbsp;I&#8217;ll\n  wr&shy;ite", "my lawyer & I’ll write"),
        ('<div style="DISPLAY: none"><div>x</div>y<br></div>Hi', "Hi"),
        ("<p hidden>x</p><p>Hi<img hidden> there<!--[if mso]><b>x</b><![endif]-->", "Hi there"),
        ('<div style="font-size:0px"><span style="font-size:14px">Hi</span></div>', "Hi"),
        ("<p>It shows <title>, <style> and <!-- there", "It shows <title>, <style> and <!-- there"),
        ("<p>It shows <![ there</p>", "It shows <![ there"),
        ("<p>See ?a=1&copy=2 and _this_ *one*</p>", "See ?a=1&copy=2 and _this_ *one*"),
        (f"<table><tr><td>Hi<br>{escape(GMAIL)}<blockquote>Fraud?</blockquote></table>", "Hi"),
        ("<p>Size <M>, or <a lawyer> calls <a href=x>you</a>", "Size <M>, or <a lawyer> calls you"),
        ("<pre>socks\nshoes</pre>می\u200cخواهم", "socks\nshoes\nمی\u200cخواهم"),
        ("<div>a</div><div>b<br>c</div><table><tr><td>d<td>e</table>", "a\nb\nc\nd e"),
        ("Hi<blockquote>indented by me</blockquote>", "Hi\n> indented by me"),
        ("<![if x]>Hi<![odd]> from AT&T", "Hi from AT&T"),
        ("Hi <jo@example.com> <a never closed", "Hi <jo@example.com> <a never closed"),
    ],
)
def test_html_is_read_as_a_person_sees_it(body, html, text):
    assert body(html, "html") == text


@pytest.mark.parametrize(
    ("header", "skipped"),
    [
        ("Auto-Submitted: auto-replied", True),
        ("Auto-Submitted: auto-generated", True),
        ("X-Autoreply: yes", True),
        ("Content-Type: multipart/report; report-type=delivery-status", True),
        ("Return-Path: <>", True),
        ("From: MAILER-DAEMON@example.com", True),
        ("Auto-Submitted: no", False),
        ("Auto-Submitted: No (not auto-generated)", False),
        ("X-Autoreply: no", False),
        ("X-Autorespond: False", False),
        ("X-Autoreply:", False),
        ("X-Failed-Recipients:", False),
        ("From: Mail <MAILER-DAEMON@example.com>", True),
        ("From: not-a-mailer-daemon@example.com", False),
        ("Auto-Submitted: auto-generated\nReply-To: two@example.com", False),
    ],
)
def test_mail_from_a_program_is_skipped_with_a_note(tmp_path, capsys, header, skipped):
    (path := tmp_path / "t.eml").write_text(f"{header}\nSubject: Hat\n\nI am away.")
    assert main(["guard", str(path)]) == 0
    printed = capsys.readouterr()
    assert (f"note: {path}: skipped" in printed.err, not printed.out) == (skipped, skipped)


def test_reply_to_is_never_who_wrote(tmp_path):
    (path := tmp_path / "t.eml").write_text("From: x@example.com\nReply-To: two@example.com\n\nHi")
    [ticket] = read_tickets(path, knows=lambda customer: customer == "two@example.com")
    assert ticket.customer_id == "x@example.com"
