"""The root-canal widget and its layers."""
