"""A cross-encoder trained on web search, which reads a query and a text together."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from heartsay.text.encoder import Backbone, loading, open_session

# Its time grows with the length of the pair. The longer of the two texts is cut first.
MAX_TOKENS = 128
# A turn may be planned several times while it is still being heard.
CACHED_PAIRS = 256


class Reranker(Backbone):
    """Safe to share between threads. Raises `ModelError` if the folder is damaged."""

    def __init__(self, folder: Path, *, name: str) -> None:
        super().__init__(folder, name=name)
        self.tokenizer.enable_truncation(MAX_TOKENS)
        with loading(folder):
            self._session = open_session(self.graph)
        self.logit = lru_cache(CACHED_PAIRS)(self._logit)

    def _logit(self, query: str, text: str) -> float:
        """From about -11 for a text that is beside the point, to 11 for one that answers."""
        pair = self.tokenizer.encode(query, text)
        feed = {"input_ids": np.array([pair.ids], np.int64), "token_type_ids": np.array([pair.type_ids], np.int64)}
        return float(self._session.run(None, feed)[0].item())
