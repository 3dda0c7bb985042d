"""Drafting an inventory from a site's own list of hosts: Ansible's, or a CloudLab manifest."""
