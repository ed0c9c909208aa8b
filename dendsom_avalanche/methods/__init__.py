"""The built-in methods, one to a file. `make index` lists them in index.json."""
