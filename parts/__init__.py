"""The course: numbered lessons, their exercises and their demos."""
