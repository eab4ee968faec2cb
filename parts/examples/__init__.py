"""Worked examples that the lessons use."""
