"""What the trained models of both anatomies share."""
