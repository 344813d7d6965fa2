"""What a job's stages need from its spec: the target, the `setup`, and the scope of a run."""
