import numpy as np
import onnx
import onnxruntime

from omforge.model.example import write_example


def test_the_example_is_a_valid_classifier_with_an_open_batch(tmp_path):
    path = write_example(tmp_path)
    onnx.checker.check_model(path, full_check=True)
    images = np.random.default_rng(0).normal(size=(3, 3, 64, 64)).astype(np.float32)
    (scores,) = onnxruntime.InferenceSession(path).run(None, {"image": images})
    assert scores.shape == (3, 10)
    np.testing.assert_allclose(scores.sum(axis=1), 1, rtol=1e-5)
    assert not np.array_equal(scores[0], scores[1])


def test_the_example_is_the_same_every_time_and_mends_a_damaged_copy(tmp_path):
    first = write_example(tmp_path / "one")
    second = write_example(tmp_path / "two")
    second.write_bytes(b"damaged")
    assert write_example(tmp_path / "two").read_bytes() == first.read_bytes()
