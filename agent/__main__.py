"""`support-agent`, or `python -m agent`: the command line, the shop, and any extras."""

from collections.abc import Sequence

from agent.commands import CommandLine
from agent.support.commands import add_shop_option, has_extras, shop_from


def main(argv: Sequence[str] | None = None) -> int:
    line = CommandLine("support-agent", shop_from)
    add_shop_option(line.commands["run"])
    if has_extras():
        from support_extras.commands import add_commands

        add_commands(line)
    return line.main(argv)


if __name__ == "__main__":
    raise SystemExit(main())
