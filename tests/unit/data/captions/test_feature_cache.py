"""Recovery of the image feature cache."""

import numpy as np
import pytest

from nmt.data.captions.feature_cache import FeatureCache


def test_cache_recomputes_only_missing_or_corrupt_records(tmp_path, monkeypatch):
    monkeypatch.setenv("NMT_CACHE", str(tmp_path))
    digests, computed = [bytes([index, *[0] * 31]) for index in range(70)], []

    def build_cache(interrupt_at=None):
        def extract_features(keys):
            if interrupt_at in keys:
                raise KeyboardInterrupt
            computed.extend(keys)
            return {key: np.full((2, 3), key[0], np.float16) for key in keys}

        computed.clear()
        cache = FeatureCache("name", (2, 3))
        cache.compute_missing(digests, extract_features, lambda completed, total: None)
        return cache

    with pytest.raises(KeyboardInterrupt):
        build_cache(interrupt_at=digests[40])
    content = bytearray((tmp_path / "features/name").read_bytes())
    content[35] ^= 1
    (tmp_path / "features/name").write_bytes(content[:-5])
    cache = build_cache()
    assert computed == [digests[0], *digests[31:]]
    assert cache.read_features(digests[::-1])[:, 1, 2].tolist() == list(range(70))[::-1]
    build_cache()
    assert computed == []
