"""The embedded model: what a hosted server does out of sight, done on this computer.

It knows nothing about shops. Besides the usual fields, a request may hold:

    examples   worked transcripts, shown before the conversation
    typed      true, to show the model each argument's type and description
    roles      tool name -> "needs_approval" or "ends_run", for the tools that do more than read.
               Even if empty, it turns on `typed`, the rules in rules.py and the default examples
    allowed    tool name -> schema: the only calls that may come next. The name "reply" stands
               for a reply, with the schema of its text
    thoughts   in place of `allowed`: each thought that may come next -> what is allowed after it.
               The empty thought means none, which saves its tokens
"""
