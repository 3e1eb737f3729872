"""Many images into one folder of results, and that folder into exports and a review."""
