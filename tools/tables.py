"""The ledger's tables, and the steps that bring a file of an older format up to them."""

import json
from collections.abc import Callable
from secrets import token_hex
from typing import Any

from tools.files import check_version

Sql = Callable[..., list[Any]]

VERSION = 4
TABLES = """
CREATE TABLE IF NOT EXISTS proposals (id TEXT PRIMARY KEY, proposal TEXT);
CREATE TABLE IF NOT EXISTS keys (key TEXT PRIMARY KEY, proposal_id TEXT, held_while TEXT);
CREATE TABLE conversations (id TEXT PRIMARY KEY, domain TEXT, customer_id TEXT);
CREATE TABLE shown (listing TEXT, item TEXT, entry INTEGER, PRIMARY KEY (listing, item));
CREATE TABLE entries (number INTEGER PRIMARY KEY, conversation TEXT, speaker TEXT, text TEXT,
    data TEXT, at TEXT, lone INTEGER, turn INTEGER);
CREATE TABLE escalations (number INTEGER PRIMARY KEY, conversation TEXT, ticket TEXT, reason TEXT,
    failed INTEGER, at TEXT, closed_by TEXT, closed_at TEXT)
"""
INDEXES = [
    "keys_by_proposal ON keys (proposal_id)",
    "proposals_by_conversation ON proposals (json_extract(proposal, '$.conversation'))",
    "proposals_by_customer ON proposals (json_extract(proposal, '$.asked_by'))",
    "proposals_by_cause ON proposals (json_extract(proposal, '$.cause'))",
    "conversations_by_customer ON conversations (customer_id)",
    "entries_by_conversation ON entries (conversation)",
    "unanswered ON entries (data) WHERE speaker = 'customer' AND turn IS NULL",
    "open_by_conversation ON escalations (conversation) WHERE closed_at IS NULL",
    "open_by_ticket ON escalations (ticket) WHERE closed_at IS NULL",
]


def create_or_upgrade(sql: Sql, path: object) -> None:
    """Call this inside a transaction, so that a file is upgraded whole or not at all."""
    [(version,)] = sql("PRAGMA user_version")
    someone_elses = not version and sql("SELECT 1 FROM sqlite_master")
    check_version(path, None if someone_elses else version, VERSION)
    if version == VERSION:
        return

    # The tables that have changed are set aside, and their rows copied into the new ones.
    changed = {0: [], 3: ["escalations", "conversations", "entries"]}.get(version, ["escalations"])
    for table in changed:
        sql(f"ALTER TABLE {table} RENAME TO old_{table}")
    for statement in TABLES.split(";"):
        sql(statement)
    if version == 1:
        _from_format_1(sql)
    if version == 3:
        _copy_conversations(sql)
    if version:
        _copy_escalations(sql, version)
        _say_who_asked(sql)
    for table in changed:
        sql(f"DROP TABLE old_{table}")
    for index in INDEXES:
        sql(f"CREATE INDEX IF NOT EXISTS {index}")
    sql(f"PRAGMA user_version = {VERSION}")


def _from_format_1(sql: Sql) -> None:
    """Its keys were columns of a table, and no escalation could be closed."""
    for *key, holder in sql("SELECT * FROM items"):
        sql("INSERT INTO keys VALUES (?, ?, 'pending paid denied')", json.dumps(key), holder)
    sql("DROP TABLE items")
    sql("ALTER TABLE old_escalations ADD closed_by TEXT")
    sql("ALTER TABLE old_escalations ADD closed_at TEXT")


def _copy_conversations(sql: Sql) -> None:
    sql("INSERT INTO conversations SELECT id, domain, customer_id FROM old_conversations")
    # A turn that ended in an error was stored, with no reply. Now it leaves nothing, so unless a
    # later turn has replied or a person has closed them, its messages are unanswered again.
    failed = (
        "speaker = 'agent' AND json_extract(data, '$.taken') NOT NULL AND NOT EXISTS (SELECT 1"
        " FROM old_entries AS later WHERE later.conversation = old_entries.conversation"
        " AND later.number >= old_entries.number AND later.speaker = 'agent' AND later.text != '')"
    )
    closed = (
        "SELECT id FROM old_conversations"
        " WHERE escalation NOT IN (SELECT key FROM old_escalations WHERE closed_at IS NULL)"
    )
    begun = "SELECT json_extract(data, '$.entry') FROM old_entries WHERE speaker = 'begun'"
    sql(
        "INSERT INTO entries SELECT number, conversation, speaker, text, data, '',"
        f" speaker = 'customer' AND number NOT IN ({begun}),"
        " CASE WHEN speaker = 'customer' AND data = '{}' THEN 0 END"
        f" FROM old_entries WHERE speaker != 'begun' AND NOT ({failed})"
    )
    # A turn listed the entries that it had dealt with. Now each entry names its turn.
    taken = "FROM old_entries, json_each(data, '$.taken') WHERE"
    for turn, entry in sql(f"SELECT number, value {taken} NOT ({failed})"):
        sql("UPDATE entries SET turn = ? WHERE number = ?", turn, entry)
    settle = "UPDATE entries SET turn = 0 WHERE speaker = 'customer' AND turn IS NULL AND"
    sql(f"{settle} number IN (SELECT value {taken} conversation IN ({closed}))")
    # A ticket that was killed and then run again is not waiting for anybody.
    sql(f"{settle} data IN (SELECT data FROM entries WHERE speaker = 'customer' AND turn > 0)")


def _say_who_asked(sql: Sql) -> None:
    """An action may have named its customer. If not, its conversation does."""
    named = "json_extract(proposal, '$.customer_id')"
    talk = "json_extract(proposal, '$.conversation')"
    who = f"coalesce({named}, (SELECT customer_id FROM conversations WHERE id = {talk}), '')"
    sql(f"UPDATE proposals SET proposal = json_set(proposal, '$.asked_by', {who})")


def _copy_escalations(sql: Sql, version: int) -> None:
    """Each now belongs to a conversation. One that had none gets one, which holds its ticket."""
    old = "SELECT key, ticket, reason, at, closed_by, closed_at FROM old_escalations ORDER BY rowid"
    talks: dict[str, list[str]] = {}
    if version == 3:
        for key, talk in sql("SELECT escalation, id FROM old_conversations ORDER BY rowid"):
            talks.setdefault(key, []).append(talk)
    for key, ticket, reason, at, closed_by, closed_at in sql(old):
        if key not in talks:
            talk, fields = f"c_{token_hex(8)}", json.loads(ticket)
            text = f"{fields['subject']}\n{fields['body']}".strip()
            sql("INSERT INTO conversations VALUES (?, '', ?)", talk, fields["customer_id"])
            entry = talk, text, ticket, at
            sql("INSERT INTO entries VALUES (NULL, ?, 'customer', ?, ?, ?, 1, 0)", *entry)
            talks[key] = [talk]
        for talk in talks[key]:
            row = talk, ticket, reason, reason.startswith("error: "), at, closed_by, closed_at
            sql("INSERT INTO escalations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *row)
