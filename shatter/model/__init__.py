"""What a claim means: a network, its parameters θ, and exact points. Every proof depends on this."""
