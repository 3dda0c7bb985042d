"""NGINX, whose log proves what was served and how."""
