"""How work runs: compilation, workers, stopping and safe writes. No mathematics."""
