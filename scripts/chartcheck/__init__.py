"""Validates the Helm chart: see scripts/chart."""
