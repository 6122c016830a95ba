"""Speed and memory, measured beside the peers. `docs/reference/performance.md` has the figures."""
