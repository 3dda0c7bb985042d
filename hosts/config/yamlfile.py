"""`Model`, the base class of an experiment's settings, at the path where experiments import it."""

from store.yamlfile import MAX_BYTES, Mismatch, Model, ModelT, load, refuse, validate

__all__ = ["MAX_BYTES", "Mismatch", "Model", "ModelT", "load", "refuse", "validate"]
