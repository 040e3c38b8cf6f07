"""Usable information (Ethayarajh et al., 2022): what a model can learn of the label from parts of the input."""
