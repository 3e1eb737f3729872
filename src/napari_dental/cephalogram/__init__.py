"""Lateral cephalograms: anatomy, tracing methods, editing and analyses."""
