"""User authentication with FreeRADIUS."""
