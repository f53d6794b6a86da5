"""The soak test that scripts/soak runs."""
