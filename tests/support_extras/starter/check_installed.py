"""For .ci/run: a ticket and an approval, through the command of an installed starter."""

import json
import os
import subprocess
import sys

from tests.helpers import Server, call, calls, says


def main(command, folder):
    server = Server()
    server.replies = [calls(call("reset_mfa", {})), says("It is waiting for approval.")]

    def one(*words):
        env = os.environ | {"OPENAI_BASE_URL": server.url}
        return json.loads(subprocess.check_output([command, *words, "--json"], cwd=folder, env=env))

    [proposal] = one("run", "--model", "m", "--customer", "u_1", "--text", "New phone")["proposals"]
    assert one("approve", proposal["id"], "--by", "ci")["status"] == "done"
    server.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
