"""An audit turned into a dataset card, pictures, a review list and the explorer page."""

from .folder import save_report

__all__ = ["save_report"]
