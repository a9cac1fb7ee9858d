"""The three ways to put a question to a judge: a verdict per item, a rating, a tree."""
