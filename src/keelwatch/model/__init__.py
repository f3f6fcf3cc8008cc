"""A model, the engine that runs it, and its results."""
