"""What our HTML pages share: one file that fetches nothing, and replaces only another of ours."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from agent.terminal import warn
from support_extras.pages.text import escaped
from tools.files import InputError
from tools.storing import replace_text

# Every release's pages begin so, which is how they are told from other files.
_OPENING = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; """


def document(title: str, body: str, style: Path, script: Path | None = None) -> str:
    """The policy names our style and script by their hashes, so a browser uses no others."""
    css = Path(__file__).with_name("shared.css").read_text("utf-8") + style.read_text("utf-8")
    policy = f"base-uri 'none'; form-action 'none'; style-src {_hash(css)}"
    if script:
        code = script.read_text("utf-8")
        policy += f"; script-src {_hash(code)}"
        body += f"\n<script>{code}</script>"
    return f"""{_OPENING}{policy}">
<title>{escaped(title)}</title>
<style>{css}</style>
{body}
</html>
"""


def check_destination(out: Path) -> None:
    """So that no slip replaces a program, a result or a page of the user's own."""
    if out.exists() and not _is_ours_or_empty(out):
        raise InputError(f"--html would overwrite {out}, which is not one of our pages.")
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html: expected a name that ends in .html, got {out}.")


def write_page(out: Path, html: str) -> None:
    check_destination(out)
    replace_text(out, html)
    warn(f"Wrote {out}. Open it in a browser.")


def _is_ours_or_empty(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(_OPENING)) in ("", _OPENING)


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
