"""The harness's own cost, beside its peers: python -m tests.benchmarks.speed [--agno PYTHON]

Every contestant is a process of its own, and talks to a scripted server on this machine. The
clock is the server's, so all are timed alike. Linux only. docs/measurements.md has the figures.

A reply that quotes a tool needs no second look, so in `peers` all send the same four requests.
In `second_look` the reply is in the model's own words, and we alone send a fifth.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from statistics import median
from time import perf_counter, sleep
from typing import NamedTuple

from agent.domain import handle
from agent.support.domain import shop_domain
from guardrails.claims import sentences
from tests.helpers import ROOT, call, calls, says, scripted
from tools.ledger import Ledger
from tools.ticket import Ticket

REFUND, STATUS, THREAT = "Please refund the shoes.", "Where is it?", "My lawyer will write."
OWN_WORDS = "I have asked for your $74.00 back, and it is waiting for approval."
ITEMS = {"order_id": "ord_0", "items": ["shoes"]}  # the server puts each ticket's order in
LOOKUP = calls(call("order_lookup", {"order_id": "ord_0"}, "c1"))
CALLS = {
    REFUND: [
        LOOKUP,
        calls(call("refund_eligibility", ITEMS, "c2")),
        calls(call("issue_refund", ITEMS, "c3")),
    ],
    STATUS: [LOOKUP],
}
USAGE = {"usage": {"prompt_tokens": 500, "completion_tokens": 20, "total_tokens": 520}}


class Handler(StreamRequestHandler):
    """As little HTTP as will do, since the server's time would flatter every ratio."""

    disable_nagle_algorithm = True

    def handle(self):
        while head := b"".join(iter(lambda: self.rfile.readline().strip(), b"")):
            body = self.rfile.read(int(re.search(rb"(?i)content-length: (\d+)", head)[1])).decode()
            self.server.times.append(perf_counter())
            step = says("yes")  # to a second look, which has no tools
            if '"tools"' in body:
                self.server.last = body
                script = self.server.scripts[REFUND if REFUND in body else STATUS]
                step = script[body.count('"tool_call_id"')]
            reply = json.dumps(step | USAGE).replace("ord_0", re.search(r"ord_\d+", body)[0])
            if self.server.delay:
                sleep(self.server.delay)
            head = f"Content-Type: application/json\r\nContent-Length: {len(reply)}"
            self.wfile.write(f"HTTP/1.1 200 OK\r\n{head}\r\n\r\n{reply}".encode())


class Server(ThreadingTCPServer):
    daemon_threads, request_queue_size, delay, last = True, 64, 0, ""


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    requests: list[float]  # when each arrived, from the start of the process


class Bench:
    def __init__(self, folder, agno, rounds, earlier):
        self.folder, self.rounds, self.earlier = folder, rounds, earlier
        self.peers = {"sdk": sys.executable} | ({"agno": agno} if agno else {})
        self.server = Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.env = os.environ | {
            "OPENAI_BASE_URL": f"http://127.0.0.1:{self.server.server_address[1]}/v1",
            "OPENAI_API_KEY": "benchmark",
            "AGNO_TELEMETRY": "false",
        }
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled
        self.prepare([], orders=1)
        self.rehearse()

    def rehearse(self):
        """One refund on the shop's own tools. The peers' tools then repeat what those said."""
        domain = shop_domain(file=self.folder / "shop.json")
        ticket = Ticket(body=REFUND, customer_id="c0", order_id="ord_0")
        run = handle(domain, scripted(*CALLS[REFUND], says(OWN_WORDS)), ticket, Ledger())
        self.results = {call.name: call.observation for call in run.calls}
        tools = [tool.schema() for tool in domain.tools(ticket, Ledger())]
        self.write("setup.json", {"prompt": domain.prompt, "tools": tools, "says": self.results})

    def write(self, name, *rows):
        (self.folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))

    def prepare(self, bodies, orders, own_words=False):
        """Each refund is of an order of its own, so each is a real write to the ledger."""
        order = {"status": "delivered", "delivery_date": "2026-03-11"}
        order["items"] = [{"name": "shoes", "price_cents": 7400}]
        ids = [{"order_id": f"ord_{n}", "customer_id": f"c{n}"} for n in range(orders)]
        customers = [{"customer_id": f"c{n}"} for n in range(orders)]
        shop = {"today": "2026-03-20", "customers": customers, "orders": [order | i for i in ids]}
        self.write("shop.json", shop)
        rows, refunds = [], 0
        for n, body in enumerate(bodies):
            rows.append({"ticket_id": n, "body": body, **ids[refunds % orders]})
            refunds += body == REFUND
        self.write("in.jsonl", *rows)
        self.bodies, self.own_words = bodies, own_words

    def time(self, *command, source=ROOT):
        self.server.times = []
        with (self.folder / "out").open("w") as out:
            started = perf_counter()
            process = subprocess.Popen(
                command, cwd=self.folder, env=self.env | {"PYTHONPATH": str(source)}, stdout=out
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = perf_counter() - started
        assert status == 0, command
        requests = [moment - started for moment in self.server.times]
        return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, requests)

    def run(self, name, jobs=1):
        quoted = {REFUND: self.results["issue_refund"], STATUS: self.results["order_lookup"]}
        self.server.scripts = scripts = {
            body: [*steps, says(OWN_WORDS if self.own_words else sentences(quoted[body])[0])]
            for body, steps in CALLS.items()
        }
        if name in self.peers:
            script = Path(__file__).with_name("peers.py")
            timing = self.time(self.peers[name], script, name, "setup.json", "in.jsonl")
        else:
            source = self.earlier.resolve() if name == "earlier" else ROOT
            state = tempfile.mkdtemp(dir=self.folder)
            words = f"-m agent run in.jsonl --shop shop.json --model m --json --jobs {jobs}"
            timing = self.time(sys.executable, *words.split(), "--state", state, source=source)
            proposed = (self.folder / "out").read_text().count('"refund_proposed"')
            assert proposed == self.bodies.count(REFUND)
        steps = sum(len(scripts.get(body, [])) for body in self.bodies)
        looks = len(self.bodies) if self.own_words and name == "ours" else 0
        assert len(timing.requests) == steps + looks
        return timing

    def side_by_side(self):
        """Rounds of every contestant in turn, so that a slow moment hits them all."""
        names = ["ours", *["earlier"] * bool(self.earlier), *self.peers]
        timings, last = {name: [] for name in names}, {}
        for _ in range(self.rounds):
            for name in timings:
                timings[name].append(self.run(name))
                last[name] = json.loads(self.server.last)
        assert last["ours"] == last["sdk"], "the bare SDK must send the same requests"
        results = {last[name]["messages"][-1]["content"] for name in ["ours", *self.peers]}
        assert len(results) == 1, results
        return timings


def row(what, timings, measure):
    figures = {name: sorted(map(measure, runs)) for name, runs in timings.items()}
    print(what)
    for name, values in figures.items():
        ratio = median(values) / median(figures["sdk"])
        spread = f"{values[0]:.2f} to {values[-1]:.2f}"
        print(f"  {name:22}{median(values):8.2f}  {ratio:.2f}x  ({spread})", flush=True)


def ms_a_request(timing):
    timed = timing.requests[len(timing.requests) // 20 :]  # the first tickets warm up
    return (timed[-1] - timed[0]) / (len(timed) - 1) * 1000


def peers(bench):
    bench.prepare([REFUND] * 100, orders=100)
    timings = bench.side_by_side()
    row("ms a step", timings, ms_a_request)
    row("seconds to the first request", timings, lambda timing: timing.requests[0])
    row("CPU seconds in all", timings, lambda timing: timing.cpu_seconds)
    row("peak MB", timings, lambda timing: timing.megabytes)


def second_look(bench):
    bench.prepare([REFUND] * 100, orders=100, own_words=True)
    timings = bench.side_by_side()
    row("with a second look, ms a request", timings, ms_a_request)
    row("and ms a ticket", timings, lambda t: ms_a_request(t) * len(t.requests) / 100)


def light(bench):
    bench.prepare([REFUND], orders=1)
    seconds = {"sdk": [bench.run("sdk").requests[0] for _ in range(bench.rounds)]}
    for words in (
        "agent --help",
        "agent guard in.jsonl --shop shop.json",
        "agent approvals",
        "course check 4 --solution",
    ):
        script, *rest = words.split()
        command = [Path(sys.executable).with_name(f"support-{script}"), *rest]
        seconds[" ".join(rest)] = [bench.time(*command).seconds for _ in range(bench.rounds)]
    row("seconds for a whole light command, against the SDK's first request", seconds, float)


def jobs(bench):
    bench.server.delay, rates = 0.2, []
    for count in 1, 16:
        bench.prepare([REFUND] * 10 * count, orders=160)
        timing = bench.run("ours", count)
        rates.append(10 * count / (timing.seconds - timing.requests[0]))
        print(f"--jobs {count}: {rates[-1]:.2f} tickets a second, {rates[-1] / rates[0]:.1f}x")
    bench.server.delay = 0


def scale(bench):
    for count in 1_000, 10_000:
        bench.prepare([REFUND, THREAT, *[STATUS] * 8] * (count // 10), orders=1_000)
        timing = bench.run("ours")
        seconds = f"{timing.seconds:.2f} s, {timing.cpu_seconds:.2f} s of CPU"
        print(f"{count} tickets: {seconds}, {timing.megabytes:.1f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, second_look, light, jobs, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agno", metavar="PYTHON", help="an interpreter that has agno and openai")
    parser.add_argument("--earlier", type=Path, metavar="DIR", help="another commit's checkout")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.agno, options.rounds, options.earlier)
        for name in options.only:
            parts[name](bench)
