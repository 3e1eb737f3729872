"""Lessons, blind readings, and the pipelines shown stage by stage."""
