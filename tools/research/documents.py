"""Files and pages as Markdown, through markitdown. What cannot be read is said, never skipped."""

from collections.abc import Iterator
from functools import cache
from io import BytesIO
from pathlib import PurePosixPath
from zipfile import BadZipFile, ZipFile

from markitdown import MarkItDown, MarkItDownException, StreamInfo, converters

from tools.files import MAX_FILE_BYTES
from tools.research.schemas import ToolFailure

BINARY = ("Docx", "Xlsx", "Xls", "Pptx", "Pdf", "Epub")
MAX_MEMBERS = 200


def to_text(data: bytes, name: str, kind: str = "", charset: str | None = None) -> str:
    suffix = PurePosixPath(name).suffix.lower()
    if suffix[1:].title() not in BINARY:  # left to guess, markitdown takes UTF-8 for Korean
        charset = charset or "utf-8-sig"
    hint = StreamInfo(extension=suffix, mimetype=kind or None, charset=charset)
    try:
        if suffix == ".zip":
            return "\n\n".join(_members(ZipFile(BytesIO(data)), name))
        return str(_reader().convert_stream(BytesIO(data), stream_info=hint).markdown).strip()
    except (MarkItDownException, BadZipFile, RuntimeError) as error:  # the last: a password
        raise ToolFailure(f"Cannot read {name}: {' '.join(str(error).split())[:200]}") from None


def _members(archive: ZipFile, name: str) -> Iterator[str]:
    """Not markitdown's own, which leaves out what it cannot read without a word."""
    members, unread = [member for member in archive.infolist() if not member.is_dir()], []
    if len(members) > MAX_MEMBERS or sum(m.file_size for m in members) > MAX_FILE_BYTES:
        raise ToolFailure(
            f"Cannot read {name}: over {MAX_MEMBERS} files or {MAX_FILE_BYTES} bytes."
        )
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
    for kind in "PlainText", "Html", "Csv", *BINARY:
        reader.register_converter(getattr(converters, f"{kind}Converter")())
    return reader
