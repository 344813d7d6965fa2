"""Getting each tool to do its work: which values to try, what a refusal asks for, and in which order to call."""
