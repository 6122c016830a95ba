"""Users' words and files, turned into networks and points."""
