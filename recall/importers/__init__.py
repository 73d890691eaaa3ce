"""Brings history in from outside: one module per kind of source."""
