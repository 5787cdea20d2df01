"""The public verbs, each combining the floors below."""
