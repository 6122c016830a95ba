"""Facts about a network that need no points: its name, its graph, its gauge, and an order to contract it."""
