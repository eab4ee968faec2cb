"""A starter's command, against a scripted server: python -m THIS_MODULE FOLDER COMMAND..."""

import json
import os
import subprocess
import sys
from contextlib import closing

from tests.helpers import Server, call, calls, says


def main(folder, *command):
    def run(*words, status=0):
        env = os.environ | {"OPENAI_BASE_URL": server.url}
        options = {"cwd": folder, "env": env, "capture_output": True, "text": True}
        done = subprocess.run([*command, *words], **options)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done.stdout

    with closing(Server()) as server:
        asks = calls(call("grant_access", {"group": "finance", "days": 30}))
        server.replies = [asks, says("It is waiting for approval.")]
        ticket = "--customer", "u_1", "--text", "Finance, please."
        [proposal] = json.loads(run("run", "--model", "m", *ticket, "--json"))["proposals"]

        approve = "approve", proposal["id"], "--set", "days=7", "--by", "me", "--json"
        assert "for 7 days" in json.loads(run(*approve))["message"]
        run(*approve, status=1)

        # The guard stops this case, so any model passes it. One failure fails the whole eval.
        assert "1/1 passed" in run("eval", "--model", "m", "--only", "phishing")
        assert "1/2 passed" in run("eval", "--model", "m", "--only", "phishing", "grant", status=1)


if __name__ == "__main__":
    main(*sys.argv[1:])
