"""Tables and figures, made from records and plain arrays."""
