"""Readers for the formats that are particular to the sea."""
