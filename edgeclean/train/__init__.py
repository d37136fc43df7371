"""Training, evaluation and export. It needs the `train` extra, and never loads on the truck."""
