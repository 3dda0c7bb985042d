"""A first inventory, from what a site already has: an Ansible inventory or a CloudLab manifest."""
