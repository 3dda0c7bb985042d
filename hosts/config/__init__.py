"""The models of inventories and profiles."""
