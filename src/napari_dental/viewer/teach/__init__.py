"""The Teach widget and its windows."""
