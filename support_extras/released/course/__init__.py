"""For a learner who still has an earlier release's course-work/NN_name.py: its checks and demo.

A part with no file here asks the same of the old file as of today's.
"""
