"""The compose demo without a container engine."""
