"""Projects, and what each owns beside its runs: keys, sign-ins and datasets."""
