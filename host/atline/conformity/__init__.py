"""Conformity models, which pass only what is like the accepted material."""
