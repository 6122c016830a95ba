"""Batch files: many jobs through joblib, on this machine or a cluster, with results that survive a crash."""
