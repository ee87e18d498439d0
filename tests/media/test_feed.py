import threading
from fractions import Fraction
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from veilcam.media import open_feed


@pytest.mark.filterwarnings("error")
def test_a_feed_is_shown_as_a_file_is_and_without_warnings(tmp_path, encode, counting):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    encode(tmp_path / "a.ts", counting(30), codec="libx264", pix_fmt="yuv420p", prepare=widen)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            with open_feed(f"http://127.0.0.1:{server.server_port}/a.ts", 500, 30, 10) as feed:
                assert (feed.width, next(feed.frames).pixels.shape) == (96, (32, 96, 3))
        finally:
            server.shutdown()
