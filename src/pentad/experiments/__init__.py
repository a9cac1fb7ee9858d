"""Live experiments: run an agent over tasks, and store each attempt as it goes."""
