"""`python -m eval`: the full command where the extras are present, and else the short one."""

from dataclasses import replace
from importlib.util import find_spec

from agent.support.domain import shop_domain
from eval import score
from eval.built_in import BUILT_IN, RECORDINGS

if find_spec("support_extras"):
    from support_extras.evals.cli import main

    raise SystemExit(main())
domain = replace(shop_domain(), cases=BUILT_IN)
raise SystemExit(score.main(domain, RECORDINGS, "python -m eval"))
