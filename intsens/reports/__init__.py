"""The report, certificates and their checker, what the commands print, plots, and the demo."""
