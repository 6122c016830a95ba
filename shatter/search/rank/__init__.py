"""Finding a rank leaf: a θ with W = 0, and columns of the Jacobian there that have full rank."""
