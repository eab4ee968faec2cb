"""Files and pages as Markdown. What cannot be read is said, never skipped."""

import csv
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from pathlib import PurePosixPath
from zipfile import ZipFile

from markitdown import MarkItDown, StreamInfo, converters

from support_extras.planning.research._tables import from_csv, from_workbook
from support_extras.planning.research.schemas import ToolFailure
from tools.files import MAX_FILE_BYTES

BINARY = ("Docx", "Pptx", "Pdf", "Epub")
MAX_MEMBERS = 200
_OFFICE = "application/vnd.openxmlformats-officedocument."
# What a server says of a page outranks its address: /wiki/Report.pdf may well be HTML.
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/csv": ".csv",
    "text/tab-separated-values": ".tsv",
    "application/json": ".json",
    "application/pdf": ".pdf",
    "application/epub+zip": ".epub",
    "application/vnd.ms-excel": ".xls",
    f"{_OFFICE}spreadsheetml.sheet": ".xlsx",
    f"{_OFFICE}wordprocessingml.document": ".docx",
    f"{_OFFICE}presentationml.presentation": ".pptx",
}


def to_text(data: bytes, name: str, kind: str = "", charset: str | None = None) -> str:
    suffix = _suffix(name, kind)
    try:
        if suffix == ".zip":
            return "\n\n".join(_members(ZipFile(BytesIO(data)), name))
        if suffix == ".xlsx":
            _refuse_if_large(ZipFile(BytesIO(data)), name)
        if suffix in (".xlsx", ".xls"):
            return from_workbook(data, suffix)
        if suffix in (".csv", ".tsv"):
            return from_csv(data.decode(charset or "utf-8").removeprefix("\ufeff"))
        if suffix[1:].title() not in BINARY:  # left to guess, markitdown takes UTF-8 for Korean
            charset = charset or "utf-8-sig"
        hint = StreamInfo(extension=suffix, mimetype=kind or None, charset=charset)
        as_written = {"escape_underscores": False, "escape_asterisks": False}
        text = _reader().convert_stream(BytesIO(data), stream_info=hint, **as_written).markdown
        return str(text).strip()
    except (ToolFailure, ImportError):
        raise
    except UnicodeError:
        raise ToolFailure(f"Cannot read {name}: not UTF-8 text. Save it again as UTF-8.") from None
    except csv.Error as error:
        raise ToolFailure(f"Cannot read {name}: its quotes do not pair up ({error}).") from None
    except Exception as error:  # each format's library has errors of its own
        raise ToolFailure(f"Cannot read {name}: {' '.join(str(error).split())[:200]}") from None


def _suffix(name: str, kind: str) -> str:
    own = PurePosixPath(name).suffix.lower()
    if own in (".csv", ".tsv") and kind in ("text/plain", "application/vnd.ms-excel"):
        return own  # as GitHub and Windows serve them
    if kind == "application/zip" and own not in _SUFFIXES.values():
        return ".zip"
    return _SUFFIXES.get(kind, ".txt" if kind.startswith("text/") else own)


def _refuse_if_large(archive: ZipFile, name: str) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
        raise ToolFailure(f"Cannot read {name}: over {MAX_FILE_BYTES:,} bytes when unpacked.")


def _members(archive: ZipFile, name: str) -> Iterator[str]:
    """Not markitdown's own, which leaves out what it cannot read without a word."""
    members, unread = [member for member in archive.infolist() if not member.is_dir()], []
    if len(members) > MAX_MEMBERS:
        raise ToolFailure(f"Cannot read {name}: over {MAX_MEMBERS} files.")
    _refuse_if_large(archive, name)
    for member in members:
        try:
            if member.filename.lower().endswith(".zip"):  # which could go on for ever
                raise ToolFailure
            yield f"## {member.filename}\n\n{to_text(archive.read(member), member.filename)}"
        except ToolFailure:
            unread.append(member.filename)
    if len(unread) == len(members):
        raise ToolFailure(f"Cannot read {name}: no file in it can be read.")
    if unread:
        yield f"Could not be read: {', '.join(unread)}"


@cache
def _reader() -> MarkItDown:
    """Only converters that work offline: some of the built-in ones call web services."""
    reader = MarkItDown(enable_builtins=False)
    for kind in "PlainText", "Html", *BINARY:
        reader.register_converter(getattr(converters, f"{kind}Converter")())
    return reader
