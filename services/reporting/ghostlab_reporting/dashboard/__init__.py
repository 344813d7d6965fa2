"""dashboard.html: one file that works offline. Templates draw the overview, and a script the cases on demand."""
