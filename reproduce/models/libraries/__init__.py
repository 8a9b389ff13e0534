"""One adapter for each model library. They import torch, so each is imported only when used."""
