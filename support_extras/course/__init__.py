"""The `support-course` command, which starts, checks and shows the lessons in parts/."""
