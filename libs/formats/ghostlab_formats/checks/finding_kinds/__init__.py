"""The kinds of finding. Each module holds `Kind` constants, and its docstring introduces them in the manual."""
