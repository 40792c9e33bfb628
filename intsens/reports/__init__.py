"""Certificates and their checker, the report, and plots."""
