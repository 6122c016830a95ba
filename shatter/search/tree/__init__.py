"""The tree search: which leaf to work on next, and the strategies that settle one."""
