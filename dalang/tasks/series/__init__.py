"""Forecasting one series or thousands, from the rows of a Table."""
