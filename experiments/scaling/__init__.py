"""AES and RSA on more and more cores, and accelerators with more and more jobs in flight."""
