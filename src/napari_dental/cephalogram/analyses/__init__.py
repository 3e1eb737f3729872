"""Measurements, their norms, and change between two tracings."""
