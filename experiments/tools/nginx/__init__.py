"""NGINX, and what its log proves."""
