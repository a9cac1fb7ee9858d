"""Pure functions of text: sentences, claims, citations, masking."""
