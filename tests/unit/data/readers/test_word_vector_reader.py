from nmt.data.readers.word_vectors import read_word_vectors


def test_invalid_utf8_word_is_skipped(tmp_path):
    (tmp_path / "a.vec").write_bytes(b"3 2\nthe 1 2\ncaf\xc3 3 4\nT\xc3\xbcr 5 6\n")
    vectors = read_word_vectors(tmp_path / "a.vec", {"the", "caf", "caf\ufffd", "Tür"})
    assert {word: vector.values for word, vector in vectors.items()} == {
        "the": [1, 2],
        "Tür": [5, 6],
    }
