"""Finding the reply in a model's text, for servers that leave its reasoning or markup in it."""

import re

from agent.model.seam import NotAReply

# think, reasoning, seed:think, thinking_notes
_THOUGHT = (
    r"(?:\w{1,20}[:_-])?"
    r"(?:think(?:ing)?|thoughts?|reasoning|analysis|scratchpad|reflection|monologue)(?:_\w{1,60})?"
)
# <think>, [THINK], ◁think▷
_THOUGHT_OPENS = rf"[<\[◁]({_THOUGHT})(?: \w+=[^<>]{{1,200}}| )?[>\]▷]"
# </think>, <channel|>
_THOUGHT_CLOSES = rf"[<\[◁]/{_THOUGHT} ?[>\]▷]|<channel\|>"
# <think>…</think>, as often as the text starts with one
_LEADING_THOUGHTS = rf"(?is)\A(?:\s*{_THOUGHT_OPENS}.*?[<\[◁]/\1 ?[>\]▷])+"
# <|channel|>final<|message|>, <answer>
_REPLY_BEGINS = r"<\|channel\|>final(?:<\|message\|>)?|assistantfinal|<(?:answer|response)>"
# <|im_end|> or </answer>, at the very end
_REPLY_ENDS = (
    r"(<[|｜](return|end|im_end|eot_id|end.of.\w+)[|｜]>"
    r"|</(answer|response|s)>|<end_of_turn>)\s*\Z"
)
# <|im_start|>, assistantanalysis, <unused7>
_CONTROL_MARK = (
    r"<[|｜][^<>\s]{1,40}>|<\w{1,20}\|>|assistant(analysis|commentary)|\Aanalysis(?=[A-Z])"
    r"|<(unused\d+|unk|pad|[be]os|(start|end)_of_\w{1,20})>|\[/?INST\]"
)
# <tool_call>, [TOOL_CALLS], or a line that starts "Action Input:"
_CALL_MARKUP = (
    r"</?[|｜]?(tool.?(call|use|code)|function|python_tag|DSML|invoke)|\[TOOL_CALLS\]|\bto=functions\."
    r"|^ *(Thought|Action Input):"
)


def spoken(text: str, tools: list[str]) -> str:
    """What follows the model's thoughts. Where that cannot be told, nothing is sent."""
    text = re.sub(_LEADING_THOUGHTS, "", text)
    # A chat template may have opened the thought, so that only its end is here.
    reply = re.split(f"(?i){_THOUGHT_CLOSES}|{_REPLY_BEGINS}", text)[-1]
    reply = re.sub(_REPLY_ENDS, "", reply).strip()
    if tools and _holds_a_call(reply, tools):
        raise NotAReply(
            "The model wrote its step or a tool call as text, which is never run. "
            "Turn on tool calling in the server."
        )
    if re.search(_THOUGHT_OPENS, text, re.I) or re.search(_CONTROL_MARK, reply):
        raise NotAReply("The model's reply holds reasoning or control marks, so it was not sent.")
    if not reply:
        raise NotAReply("The model's reply was empty.")
    return reply


def _holds_a_call(reply: str, tools: list[str]) -> bool:
    name = f"({'|'.join(map(re.escape, tools))})"
    spellings = [
        _CALL_MARKUP,
        r"""["'](name|tool|function)["']\s*:[^{}]{1,200}["'](arguments|parameters|args)["']\s*:""",
        rf"""["']{name}["']\s*[,:}}]""",  # {"name": "search", …}
        rf"\b{name}(\(|\s*{{)",  # search(…), search {…}
        rf"^ *Action: *{name}\b",
    ]
    return any(re.search(spelling, reply, re.MULTILINE) for spelling in spellings)
