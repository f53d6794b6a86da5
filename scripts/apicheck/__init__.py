"""Holds a real server to its OpenAPI document."""
