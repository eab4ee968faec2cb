"""Writing files so that a full disk, a kill or a second process leaves them whole."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tools.files import InputError


@contextmanager
def locked(path: Path, wait: float = 0, keep: bool = False) -> Iterator[None]:
    """One holder at a time, among threads and processes. A holder that is killed lets go.

    The lock is an empty SQLite database, since SQLite knows how each system locks a file.
    """
    lock, held, finished = path.with_name(path.name + ".lock"), False, False
    try:
        with closing(sqlite3.connect(lock, timeout=wait, check_same_thread=False)) as db:
            db.executescript("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE")
            held = True
            yield
            finished = True
    except sqlite3.Error as error:
        if held:
            raise
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        raise InputError(
            f"{path}: {'another command is at work on it' if busy else error}."
        ) from None
    finally:
        # After a failure the file stays, or a waiter and a newcomer would each lock their own.
        # It stays with `keep` too, for work that is never over.
        if not keep and (finished or (held and not wait)):
            with suppress(OSError):  # on Windows, while a waiter has it open
                lock.unlink()


def create_private(path: Path) -> None:
    """A file that will hold customers' words is made for its owner alone."""
    if not path.exists():  # closing a file again would let go of SQLite's locks on it
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)


def shut_out_others(path: Path) -> None:
    """Its group keeps what it had, since that is how a team shares a folder."""
    with suppress(OSError):  # it is not there, or it is a teammate's
        if (mode := path.stat().st_mode) & 0o007:
            path.chmod(mode & 0o7770)


def append_line(path: Path, line: str) -> None:
    """Add all of a line of JSON or none of it. The caller keeps other writers out."""
    create_private(path)
    with path.open("a+b", buffering=0) as file:
        end, data = file.seek(0, os.SEEK_END), line.encode() + b"\n"
        file.seek(max(end - 1, 0))
        if file.read(1) not in (b"", b"\n"):
            last = path.read_bytes().rpartition(b"\n")[2]
            try:
                json.loads(last)
                data = b"\n" + data
            except ValueError:
                if last.startswith((b'{"', b"\0")) or last == b"{":  # its writer was killed
                    end = file.truncate(end - len(last))
                else:  # someone else's text
                    data = b"\n" + data
        try:
            while data:
                data = data[file.write(data) :]
        except OSError as error:
            with suppress(OSError):
                file.truncate(end)
            raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def replace_text(path: Path, text: str) -> None:
    """The old file stays until all of the new one is on the disk."""
    if path.exists() and not path.is_file():  # a device or a pipe would be replaced by a file
        raise InputError(f"{path} cannot be written: it is not a plain file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    finally:
        draft.unlink(missing_ok=True)
