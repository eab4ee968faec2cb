"""The checks of release 0.1, for a learner who still has its course-work/NN_name.py files."""
