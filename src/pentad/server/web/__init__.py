"""The web pages, and what all are made with: their frame, forms, templates and words."""
