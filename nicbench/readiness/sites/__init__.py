"""A first inventory, from what a site already has: an Ansible inventory or a CloudLab manifest."""

from nicbench.readiness.sites.ansible import read as read_ansible
from nicbench.readiness.sites.cloudlab import read as read_cloudlab

__all__ = ["read_ansible", "read_cloudlab"]
