"""What one run does. The harness alone times and scores."""
