"""Simulations beside their theory, with a plot for each."""
