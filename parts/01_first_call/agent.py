"""A support agent, from scratch: python agent.py "TEXT" [CUSTOMER]

So far it is one call to a model, which knows nothing of the shop.
"""

import os
import sys
from typing import Any

from openai import DefaultHttpxClient, OpenAI

Json = dict[str, Any]
PROMPT = "You are a shop's support desk. Tell the customer their order's status, in one sentence."

# --- The model ---

URL = os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:8765/v1")
MODEL = os.environ.get("AGENT_MODEL", "course")
KEY = os.environ.get("OPENAI_API_KEY", "none")
# Free play: where nothing is scored, the course's server may let you stand in for the model.
HEADERS = {"X-Free-Play": str(__name__ == "__main__" and "--eval" not in sys.argv)}
http = DefaultHttpxClient(trust_env="//127.0.0.1" not in URL)  # no proxy can reach this computer
client = OpenAI(base_url=URL, api_key=KEY, default_headers=HEADERS, http_client=http)


def ask(messages: list[Any], **options: Any) -> Json:
    """Send the model a list of messages, and return the one message that it writes."""
    completion = client.chat.completions.create(model=MODEL, messages=messages, **options)
    return dict(completion.choices[0].message.to_dict())


if __name__ == "__main__":
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": sys.argv[1]}]
    print(ask(messages)["content"])
