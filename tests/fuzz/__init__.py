"""Runs the fuzz targets of this crate."""
