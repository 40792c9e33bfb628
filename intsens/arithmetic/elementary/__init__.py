"""The elementary functions of intervals."""
