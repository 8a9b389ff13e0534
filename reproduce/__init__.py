"""Do language-audio embeddings hear timbre as people do?"""

__version__ = "0.1.0"
