"""Files and pages as Markdown, through markitdown. What cannot be read is said, never skipped."""

from functools import cache
from io import BytesIO
from pathlib import PurePosixPath
from zipfile import ZipFile

from markitdown import MarkItDown, MarkItDownException, StreamInfo, converters

from tools.research.schemas import ToolFailure


def to_text(data: bytes, name: str, kind: str = "", charset: str | None = None) -> str:
    suffix = PurePosixPath(name).suffix.lower()
    hint = StreamInfo(filename=name, extension=suffix, mimetype=kind or None, charset=charset)
    try:
        text: str = _reader().convert_stream(BytesIO(data), stream_info=hint).markdown
    except MarkItDownException as error:
        raise ToolFailure(f"Cannot read {name}: {' '.join(str(error).split())[:200]}") from None
    if suffix == ".zip":  # markitdown leaves out, without a word, the members it cannot read
        members = [m.filename for m in ZipFile(BytesIO(data)).infolist() if not m.is_dir()]
        unread = [member for member in members if f"## File: {member}" not in text]
        if unread == members:
            raise ToolFailure(f"Cannot read any file in {name}.")
        text += f"\n\nCould not be read: {', '.join(unread)}" if unread else ""
    return text.strip()


@cache
def _reader() -> MarkItDown:
    """Only converters that work offline: some of the built-in ones call web services."""
    reader = MarkItDown(enable_builtins=False)
    for kind in "PlainText", "Html", "Csv", "Docx", "Xlsx", "Xls", "Pptx", "Pdf", "Epub":
        reader.register_converter(getattr(converters, f"{kind}Converter")())
    reader.register_converter(converters.ZipConverter(markitdown=reader))
    return reader
