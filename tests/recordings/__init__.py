"""Writes recordings as perf does, and tests `linewatch report` on them."""
