"""Seeded generators of input for kustomize. Each takes a `random.Random` and gives the files of a tree."""
