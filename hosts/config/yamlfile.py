"""`Model`, the base class of an experiment's settings, at the path where experiments import it."""

from store.yamlfile import Model

__all__ = ["Model"]
