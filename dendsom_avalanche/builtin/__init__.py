"""The plugins that ship with the package. They load through entry points like any other."""
