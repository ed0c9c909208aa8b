"""Tables and plots for a paper: chosen methods, side by side over chosen settings."""
