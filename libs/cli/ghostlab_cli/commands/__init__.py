"""One module for each command. The first line of its docstring is its line in `ghostlab --help`."""
