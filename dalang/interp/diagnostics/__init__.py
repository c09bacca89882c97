"""Errors in the terms of the script that caused them."""
