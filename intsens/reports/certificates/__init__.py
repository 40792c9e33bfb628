"""Questions, the claims that answer them, the file that holds their proofs, and its check."""
