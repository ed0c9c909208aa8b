"""Speed as ratios to peers, timed side by side. Run `make speed`."""
