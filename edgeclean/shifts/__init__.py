"""Shift logs, and the reports and summaries made from them."""
