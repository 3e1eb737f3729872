"""The cephalogram widget and its layers."""
