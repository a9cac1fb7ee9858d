"""What `import pentad` offers for evaluating: its functions, and the report that they give."""
