"""Turns the registry into help text and reference pages."""
