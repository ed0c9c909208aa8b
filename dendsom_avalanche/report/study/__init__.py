"""The study of dynamic learning rates: records to a summary, and the summary to a page."""
