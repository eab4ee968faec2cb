"""What our HTML pages share: one file that fetches nothing, in which stored text stays text."""

from base64 import b64encode
from hashlib import sha256
from html import escape
from pathlib import Path

from agent.terminal import plain


def escaped(text: str) -> str:
    return escape(plain(text.replace("\r\n", "\n")))


def document(title: str, body: str, style: Path, script: Path | None = None) -> str:
    """The policy names our style and script by their hashes, so a browser uses no others."""
    css = Path(__file__).with_name("shared.css").read_text("utf-8") + style.read_text("utf-8")
    policy = f"default-src 'none'; base-uri 'none'; form-action 'none'; style-src {_hash(css)}"
    if script:
        code = script.read_text("utf-8")
        policy += f"; script-src {_hash(code)}"
        body += f"\n<script>{code}</script>"
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{escaped(title)}</title>
<style>{css}</style>
{body}
</html>
"""


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
