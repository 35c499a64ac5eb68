import subprocess
import sys

from omforge.framing import Decoder, encode
from omforge.model.example import write_example
from omforge.protocol import Finished, Open, Order, Preview, Ready, SourceDrawn
from omforge.settings.options import Settings


def test_messages_survive_a_stream_that_is_cut_anywhere(tmp_path):
    settings = Settings(soc_version="Ascend310P3", input_shape="输入:1~8,3", keep_dtype=tmp_path / "a b")
    messages = [Ready(), Preview(3, Order(tmp_path / "模型.onnx", settings)), Finished(3)]
    decoder = Decoder()
    stream = b"".join(map(encode, messages))
    assert [message for byte in stream for message in decoder.feed(bytes([byte]))] == messages


def test_the_worker_answers_over_its_pipes_and_leaves_when_they_close(tmp_path):
    command = [sys.executable, "-m", "omforge.worker"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as worker:
        worker.stdin.write(encode(Open(1, write_example(tmp_path))))
        decoder, replies = Decoder(), []
        while Finished(1) not in replies and (chunk := worker.stdout.read(4096)):
            replies += decoder.feed(chunk)
        worker.stdin.close()
        assert worker.wait() == 0
    assert replies[0] == Ready()
    assert any(isinstance(reply, SourceDrawn) for reply in replies)
