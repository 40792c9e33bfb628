"""What builds on `Interval` to serve its methods and NumPy's functions, for either kind of endpoint."""
