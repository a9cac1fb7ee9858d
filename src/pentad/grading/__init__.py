"""Grade stored runs again, or by a model, and write the grades back."""
