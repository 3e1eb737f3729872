"""Periapical radiographs: finding filled roots and grading the length of each filling."""
