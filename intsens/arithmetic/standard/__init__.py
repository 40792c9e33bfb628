"""The set-based flavour of IEEE 1788-2015, one family of operations to a file. See `intsens.ieee1788`."""
