"""One module for each question that a user asks, and the result types."""
