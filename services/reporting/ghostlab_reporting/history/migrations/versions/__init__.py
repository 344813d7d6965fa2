"""One module for each revision, named so that the latest sorts last."""
