"""Radiographs: reading them from files, and their scale."""
