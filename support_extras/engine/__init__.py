"""The embedded model: what a hosted server does out of sight, done on this computer.

It knows nothing about shops. Besides the usual fields, a request may hold:

    examples   worked transcripts, shown before the conversation
    allowed    tool name -> schema: the only calls that may come next. The name "reply" stands
               for a reply, with the schema of its text
    thoughts   in place of `allowed`: each thought that may come next -> what is allowed after it.
               The empty thought means none, which saves its tokens
"""
