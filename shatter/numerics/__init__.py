"""Numerical building blocks: the floating-point evaluator, and linear algebra in doubles and exactly."""
