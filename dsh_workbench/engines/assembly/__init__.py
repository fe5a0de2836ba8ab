"""Strategies, and the requests that they assemble."""
