"""An MCP server with every fault, written on the bare protocol. Each call goes into calls.jsonl."""

import json
import os
import sys
import time
from pathlib import Path

WORD = {"type": "string", "minLength": 1}
NOTE = {
    "type": "object",
    "properties": {"user": WORD, "text": WORD, "copies": {"$ref": "#/$defs/few"}, "any": True},
    "required": ["user", "text"],
    "$defs": {"few": {"type": "integer", "maximum": 3}},
}
SCHEMAS = {"echo": NOTE, "post": NOTE} | dict.fromkeys(
    ["pid", "result", "refuse", "die", "hang", "env", "files.read"], {"type": "object"}
)
if Path("schemas.json").exists():
    SCHEMAS = json.loads(Path("schemas.json").read_text())
if Path("broken").exists():
    sys.exit("No database.")
QUIRK = sys.argv[1] if sys.argv[1:] else ""


def called(name, arguments):
    if name == "die":
        print("Out of memory.", file=sys.stderr, flush=True)
        os._exit(1)
    if name == "hang":
        time.sleep(600)
    if name == "refuse":
        return {"error": {"code": -32602, "message": "Not today."}}
    if name == "result":
        return {"result": arguments}
    text = json.dumps({"pid": os.getpid(), "env": dict(os.environ)}.get(name, arguments))
    return {"result": {"content": [{"type": "text", "text": text}]}}


def answer(method, params):
    if QUIRK == "old" and method == "server/discover":
        sys.exit("Unknown method.")
    if QUIRK == "junk":
        print('Listening...\n\n{"level": "info"}')
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/message", "params": {}}))
    while QUIRK == "flood-lines" and method == "tools/list":
        print("x")
    if QUIRK.startswith("cursor") and method == "tools/list":
        cursor = {"cursor-same": "a", "cursor-empty": ""}.get(QUIRK, str(time.time_ns()))
        return {"result": {"tools": [{"name": "echo", "inputSchema": NOTE}], "nextCursor": cursor}}
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "faulty", "version": "1"}}
        return {"result": about | {"protocolVersion": params["protocolVersion"]}}
    if method == "tools/list":  # one on each page
        page = int(params.get("cursor") or 0)
        name, schema = list(SCHEMAS.items())[page]
        tool = {"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": True}}
        more = {"nextCursor": str(page + 1)} if page + 1 < len(SCHEMAS) else {}
        return {"result": {"tools": [tool]} | more}
    if method == "tools/call":
        with open("calls.jsonl", "a") as file:
            print(json.dumps(params), file=file)
        return called(params["name"], params["arguments"])
    return {"error": {"code": -32601, "message": "No such method."}}


for request in map(json.loads, sys.stdin):
    if "id" in request:
        reply = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
