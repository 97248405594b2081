"""Preparation for any fit: rows, groups, pretreatment, limits and the shared numerics."""
