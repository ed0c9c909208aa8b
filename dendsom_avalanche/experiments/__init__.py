"""Trains, times and scores one run. Methods never time or score themselves."""
