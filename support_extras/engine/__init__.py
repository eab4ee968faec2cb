"""The embedded model: what a hosted server does out of sight, done on this computer.

It knows nothing about shops. Besides the usual fields, a request may hold `examples`, which are
worked transcripts, and one hint on what may come next:

    thoughts   each thought that may come next -> the calls that may follow it, as name -> schema.
               The name "reply" stands for a reply. The empty thought means none
    allowed    short for: any thought, and then one of these
    roles      short for: work the thoughts out by `rules.py`. It gives each tool that does more
               than read as "needs_approval", "needs_confirmation" or "ends_run"
"""
