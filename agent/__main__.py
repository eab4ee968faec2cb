"""`python -m agent`: the full command where the extras are present, and else the short one."""

from importlib.util import find_spec

if find_spec("support_extras"):
    from support_extras.commands import main

    raise SystemExit(main())
else:
    from agent import commands
    from agent.support.domain import shop_domain

    raise SystemExit(commands.main(shop_domain(), "python -m agent"))
