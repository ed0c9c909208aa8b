"""Tables made from records, and from nothing else."""
