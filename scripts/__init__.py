"""Benchmarks, and the picture in the README."""
