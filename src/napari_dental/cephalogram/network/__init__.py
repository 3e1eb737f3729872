"""Method ``network``: find the head, trace it in a standard frame, refine on patches."""
