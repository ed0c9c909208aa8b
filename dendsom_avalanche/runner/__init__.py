"""From a suite to its runs, and from runs to stored records."""
