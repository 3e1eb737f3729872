"""The Batch widget, and the review of its results."""
