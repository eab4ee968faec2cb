"""`python -m parts.maintain`, which keeps the lessons true. CONTRIBUTING.md says how."""

import sys

from agent.commands.options import exit_status
from support_extras.course.maintain import main

if __name__ == "__main__":
    sys.exit(exit_status(lambda: main(sys.argv[1:])))
